"""How a client comes to load plugins from a local copy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Store:
    """Installed plugins, which a client takes for a marketplace."""

    name: str
    folder: Path
    plugins: Mapping[str, str]
    """Each name with its version, or with nothing."""


@dataclass(frozen=True, slots=True)
class Setting:
    """One value in a JSON or TOML file that holds others' values too."""

    file: Path
    keys: tuple[str, ...]
    value: object
    is_choice: bool = False
    """The user may have changed it, so it is written only where it is absent."""
    is_shared: bool = False
    """Others rely on it too, so it is written only where it is absent, and is never removed."""


@dataclass(frozen=True, slots=True)
class Registration:
    folders: Mapping[str, Path] = field(default_factory=dict)
    """Where each plugin's copy goes."""
    settings: Sequence[Setting] = ()
