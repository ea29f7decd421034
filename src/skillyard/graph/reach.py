"""Which files a model can get to from what the client loads, and in how many steps."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from skillyard.graph.index import Index
from skillyard.graph.launches import launched_files, launches
from skillyard.graph.mentions import Mention, mentions
from skillyard.model.tree import Kind

_PLUGIN_FOLDERS = ("scripts/", "references/", "hooks/", "templates/", "skills/", "setup/")
_QUOTED_FORMS = ('"{}"', "'{}'", "`./{}`")
# What is there for people or for tools, and not for the model.
_NOT_FOR_THE_MODEL = re.compile(
    r"(?:^|/)(?:\.|(?:tests?|evals?|node_modules)/|(?i:readme|licen[cs]e|changelog)[^/]*$|test_[^/]*$|__init__\.py$"
    r"|[A-Z_-]*(?:NOTICE|CONTRIBUTING|SECURITY|CONDUCT|DISCLAIMER|LEGAL|RELEASE)[A-Z_-]*(?:\.\w+)?$"
    r"|(?:package|package-lock|plugin|skill|tsconfig|gemini-extension|hooks-\w+)\.json$|agents/openai\.yaml$"
    r"|requirements[^/]*\.txt$|pyproject\.toml$|(?:Make|Docker)file$)"
    r"|[._-](?:test|spec)\.[jt]s$|(?:-OFL\.txt|\.(?:lock|png|jpe?g|gif|svg|ico|webp))$"
)


class Route(Struct, frozen=True):
    steps: int
    """0 for what the client loads by itself."""
    mention: Mention | None = None
    """The last step."""


def routes(index: Index) -> dict[str, Route]:
    """The shortest way to each file that can be reached."""
    found = dict.fromkeys(index.entry_points, Route(0))
    for launch in launches(index.parts):
        found = dict.fromkeys(launched_files(index, launch), Route(1)) | found
    pending = deque(sorted(found, key=lambda path: found[path].steps))
    while pending:
        source = pending.popleft()
        if index.has_references(source):
            for mention in mentions(index, index.disk.read(Path(source))):
                if mention.target not in found:
                    found[mention.target] = Route(found[source].steps + 1, mention)
                    pending.append(mention.target)
    return found


def unreached(index: Index, reached: dict[str, Route]) -> Iterator[str]:
    texts: dict[str | None, str] = {}
    for path, home in index.homes.items():
        name = path[len(home or index.root) + 1 :]
        # A plugin may be a whole repository, most of which is not meant for the model.
        counts = home or (index.bundle.kind is Kind.PLUGIN and name.startswith(_PLUGIN_FOLDERS))
        if path in reached or not counts or _NOT_FOR_THE_MODEL.search(name):
            continue
        if home not in texts:
            sources = (each for each in reached if index.homes.get(each) == home and index.has_references(each))
            texts[home] = "\n".join(index.disk.read(Path(each)).text for each in sources)
        # Code builds paths from pieces, so a folder's name in quotes is taken to lead to its files.
        pieces = (piece for piece in name.split("/") if piece not in ("scripts", "references", "skills", "hooks"))
        if not any(form.format(piece) in texts[home] for piece in pieces for form in _QUOTED_FORMS):
            yield path
