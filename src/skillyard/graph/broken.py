"""References, in forms that leave no doubt, to something that is not there."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from skillyard.graph.index import Index
from skillyard.graph.name_edges import SUBAGENT_TYPE
from skillyard.graph.passage import Passage
from skillyard.load.frontmatter import read_frontmatter
from skillyard.load.launch import INTERPRETER
from skillyard.load.links import exists, local_path
from skillyard.model.document import Document, Span
from skillyard.model.regex import regex
from skillyard.model.tree import Kind, PartKind

_FILE = r"[\w./-]*\w\.[a-z]{1,4}(?![A-Za-z0-9_/*{<$-]|\.\w)"
_ROOTED = regex(rf"\$\{{CLAUDE_(PLUGIN_ROOT|SKILL_DIR)\}}\"?/({_FILE})")
_OWN = [regex(f"{folder}/{_FILE}") for folder in ("references", "scripts")]
_RUNS = regex(rf"\b{INTERPRETER} (?:run )?$")
_READS = regex(r"\b(?:read|see|refer to|load|consult|follow) `$", re.IGNORECASE)
_READS_KO = regex(r"`\S{0,2} ?(?:참조|참고|읽)")
_LESSON = regex(
    r"\b(?:example|e\.g\.|such as|for instance|if (?:it )?exists|if present|optional|create|generate|write|save)"
    r"|예:|예를|있으면|생성|저장",
    re.IGNORECASE,
)
_SAMPLE_LANGUAGES = ("markdown", "md", "json", "yaml")


def missing_files(index: Index, document: Document) -> list[Span]:
    """Markdown links are left to the rule for links."""
    text, home = document.text, index.homes.get(str(document.path))
    bases = {"PLUGIN_ROOT": index.root if index.bundle.kind is Kind.PLUGIN else None, "SKILL_DIR": home}
    claims = [(document.span(*m.span()), base, m[2]) for m in _ROOTED.finditer(text) if (base := bases[m[1]])]
    for match in (match for pattern in _OWN for match in pattern.finditer(text)) if home else ():
        before = text[max(match.start() - 20, 0) : match.start()].removesuffix("./")
        is_run = _RUNS.search(before) and "scripts" in index.disk.entries(home or "")
        is_read = "references/" in match[0] and (
            _READS.search(before) or (before[-1:] == "`" and _READS_KO.match(text, match.end()))
        )
        if home and (is_run or is_read) and not index.file(match[0], str(document.path)):
            claims.append((document.span(*match.span()), home, match[0]))
    absent = [
        span
        for span, base, path in claims
        if local_path(path, {}) and not exists(index.disk, os.path.normpath(f"{base}/{path}"), base)
    ]
    found = [span for span in absent if _is_meant(Passage(span))]
    # A text that teaches how to write plugins has many paths, and none of them its own.
    return [] if len({span.text for span in absent}) > len({span.text for span in found}) + 1 else found


def _is_meant(passage: Passage) -> bool:
    is_sample = passage.code and (passage.code.language or "").lower() in _SAMPLE_LANGUAGES
    is_link = passage.line_before.endswith("](") and "skills" in passage.document.path.parts
    return not (
        is_sample
        or is_link
        or passage.is_no_instruction
        or _LESSON.search(f"{passage.lead_in} {passage.before} {passage.after}")
    )


def missing_agents(index: Index, document: Document) -> Iterator[Span]:
    """`subagent_type` with this plugin's own prefix. Any other name may be another plugin's agent."""
    if "subagent_type" in document.text and index.bundle.kind is Kind.PLUGIN:
        names = index.parts.names[PartKind.AGENT]
        for match in SUBAGENT_TYPE.finditer(document.text, read_frontmatter(document).body_start):
            plugin, _, name = match["name"].partition(":")
            if (
                plugin == index.name
                and (last := name.rpartition(":")[2])
                and last not in names
                and document.text[match.end() : match.end() + 1] not in "{<[$*"
            ):
                yield document.span(*match.span("name"))


def missing_skills(index: Index, document: Document) -> Iterator[Span]:
    """A call of the Skill tool with this plugin's own prefix."""
    if "Skill(" in document.text and index.bundle.kind is Kind.PLUGIN:
        for match in re.finditer(
            rf"""Skill\((?:skill\W+)?["']({re.escape(index.name)}:([\w:-]+))["']""", document.text
        ):
            if all(match[2] not in names for names in index.parts.names.values()):
                yield document.span(*match.span(1))
