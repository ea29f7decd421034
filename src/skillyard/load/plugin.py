"""Plugin manifests, and the marketplace entries that stand in for them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from skillyard.load.disk import Disk, is_within, normalized
from skillyard.load.json_file import read_json
from skillyard.model.document import Obstacle
from skillyard.model.tree import JsonFile, ManifestFormat, MarketplaceEntry, Plugin

CLAUDE_MARKETPLACE = ".claude-plugin/marketplace.json"
MANIFEST_MARKERS = frozenset(path.partition("/")[0] for path in ManifestFormat)
"""A folder that holds none of these names is not a plugin."""


def read_manifests(disk: Disk, root: Path) -> dict[ManifestFormat, JsonFile]:
    manifests = {}
    for kind in ManifestFormat:
        if kind.partition("/")[0] not in disk.entries(root):
            continue
        manifest = read_json(disk.read(root / kind))
        if manifest.document.unread and manifest.document.unread.obstacle is Obstacle.MISSING:
            continue
        # Many programs have a plugin.json; only the schema address makes it an agent plugin's.
        if kind is not ManifestFormat.AGENT_PLUGINS or "agent-plugins.org" in manifest.document.text:
            manifests[kind] = manifest
    return manifests


def read_plugin(disk: Disk, root: Path) -> Plugin:
    return Plugin(root, read_manifests(disk, root))


def local_entries(disk: Disk, root: Path) -> Iterator[tuple[Path, MarketplaceEntry]]:
    """The entries of the Claude marketplace at `root` whose source is a folder in it."""
    marketplace = read_json(disk.read(root / CLAUDE_MARKETPLACE))
    entries = marketplace.fields.get("plugins")
    for index, entry in enumerate(entries if isinstance(entries, list) else ()):
        source = entry.get("source") if isinstance(entry, dict) else None
        for folder in declared_paths(root, source if isinstance(source, str) else None):
            yield folder, MarketplaceEntry(marketplace, root, index)


def declared_paths(root: Path, value: object) -> list[Path]:
    """The places that a manifest field names. Clients take only `./` paths that stay in the plugin."""
    values = value if isinstance(value, list) else [value]
    texts = [text for text in values if isinstance(text, str) and (text == "." or text.startswith("./"))]
    return [path for text in texts if "\0" not in text and is_within(path := normalized(root / text), root)]


def skill_folders(plugin: Plugin) -> list[Path]:
    """Every folder in which some client would look for the plugin's skills."""
    sources = plugin.declarations(*ManifestFormat)
    declared = [path for fields in sources for path in declared_paths(plugin.root, fields.get("skills"))]
    return [plugin.root / "skills", *declared]
