"""Which targets a bundle is meant for, and how each of them would come by its skills."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from skillyard.clients import CLIENTS
from skillyard.clients.base import Client, Session
from skillyard.load.disk import Disk, is_within
from skillyard.model.tree import Bundle, Kind, ManifestFormat, Plugin, Skill


def intended_clients(disk: Disk, bundle: Bundle, skill: Skill | None = None) -> tuple[Client, ...]:
    """The clients that the tree points to, for one skill or for the whole bundle."""
    if bundle.kind is Kind.PLUGIN:
        chosen = [client for client in CLIENTS if any(_is_meant_for(plugin, client) for plugin in bundle.plugins)]
    elif bundle.kind is Kind.PROJECT:
        folders = {skill.installed_in} if skill else set(bundle.client_folders)
        names = disk.entries(bundle.root)
        chosen = [
            client
            for client in CLIENTS
            if folders.intersection(
                client.project_folders if any(name in names for name in client.markers) else client.own_folders
            )
        ]
    else:
        chosen = []
    return tuple(chosen) or CLIENTS


def _is_meant_for(plugin: Plugin, client: Client) -> bool:
    offered = plugin.entry is not None and ManifestFormat.CLAUDE in client.own_manifests
    return offered or any(manifest in plugin.manifests for manifest in client.own_manifests)


def installed(session: Session, client: Client, bundles: Sequence[Bundle]) -> Session:
    """`session` with the bundles installed: a plugin as a plugin where the client takes it, else its skills copied."""
    plugins: list[Plugin] = []
    bare: list[Skill] = []
    for bundle in bundles:
        taken = [plugin for plugin in bundle.plugins if client.takes(plugin)]
        plugins += taken
        if not taken and (bundle.kind is not Kind.PROJECT or not client.project_folders):
            bare += [skill for skill in bundle.skills if not skill.outer]
    return replace(session, plugins=tuple(plugins), bare=tuple(skill.folder for skill in bare))


def why_not_found(client: Client, bundle: Bundle, skill: Skill) -> str:
    """Completes a sentence that starts with the client's name."""
    if skill.installed_in and client.project_folders and skill.installed_in not in client.project_folders:
        return f"does not read {skill.installed_in}; it reads {client.project_folders[0]}"
    is_grouped = skill.folder.parent != bundle.root / "skills" and is_within(skill.folder, bundle.root / "skills")
    if bundle.kind is Kind.PLUGIN and not skill.outer and not is_grouped:
        return "is not pointed to it by `skills` in the manifest that it reads"
    if any(map(client.takes, bundle.plugins)):
        return "looks one folder deep in this plugin"
    return client.reach or "takes a SKILL.md inside another skill for a plain file"
