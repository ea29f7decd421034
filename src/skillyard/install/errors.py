"""Why an install stops."""

from skillyard.model.errors import SkillyardError


class RefusedError(SkillyardError):
    """The command worked, and what it examined falls short. Nothing was installed."""
