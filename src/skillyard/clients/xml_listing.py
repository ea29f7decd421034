"""The `<available_skills>` block, which the specification suggests and two clients send."""

from __future__ import annotations

from collections.abc import Iterable

from skillyard.clients.base import Catalog, Loaded
from skillyard.model.listing import Listed


def list_as_xml(catalog: Catalog, entries: Iterable[Loaded | str]) -> None:
    """List each entry whole and unescaped. A string is the name of a built-in skill."""
    catalog.lines.append("<available_skills>")
    for entry in entries:
        if isinstance(entry, str):
            name, description, location = entry, "[built-in]", "[built-in]"
        else:
            name, description, location = entry.name, entry.reading.description, str(entry.path)
            catalog.listed.append(Listed(name=name, description=description, path=entry.path))
        catalog.lines += [
            "  <skill>",
            f"    <name>{name}</name>",
            f"    <description>{description}</description>",
            f"    <location>{location}</location>",
            "  </skill>",
        ]
    catalog.lines.append("</available_skills>")
