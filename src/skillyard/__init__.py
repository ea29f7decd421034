"""A toolchain for Agent Skills and agent plugins. The public names are in `skillyard.api`."""

__version__ = "0.1.0"
