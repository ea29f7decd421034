"""The code in a subject's files: whole scripts, and the commands and fences in its prose."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from skillyard.audit import knowledge
from skillyard.audit.code.syntax import Language
from skillyard.audit.code.values import Place, Setting
from skillyard.load.search import Pattern
from skillyard.model.document import Document

_BY_NAME = {
    **dict.fromkeys(("py", "pyw", "pth", "python", "python3"), Language.PYTHON),
    **dict.fromkeys(("js", "mjs", "cjs", "jsx", "javascript", "node", "bun"), Language.JAVASCRIPT),
    **dict.fromkeys(("ts", "mts", "cts", "typescript", "deno"), Language.TYPESCRIPT),
    "tsx": Language.TSX,
    **dict.fromkeys(("sh", "bash", "zsh", "dash", "command", "shell", "console"), Language.SHELL),
}
_FOREIGN = re.compile(
    r"ps[m]?1|bat|cmd|vbs|rb|pl|php|lua|go|rs|java|kts?|scala|swift|cs|csx|fsx|c|cc|cpp|r|jl|exs?|applescript|fish|awk|tcl|groovy|ipynb"
)
_SHEBANG = re.compile(r"\ufeff?#!\s*(?:\S*/)?(?:env\s+(?:-\S+\s+)*)?(?:uv run|([a-z]+))")
_FENCE = re.compile(r"\n[ \t>]*+(`{3,}+|~{3,}+)([^\n`]*+)$", re.MULTILINE)
_PROGRAMS = (
    r"curl|wget|iwr|irm|eval|base64|xxd|crontab|launchctl|npx|uvx|bunx|scp|ncat|nc|socat|printenv|rm|dd|mkfs|shred"
)
_COMMAND = Pattern(
    rf"\b(?:{_PROGRAMS}|(?:pip3?|npm) install|git clone|(?:python3?|node|bash|sh) -[ce]) "
    r"|(?:>>?|tee -a|tee) *\"?(?:~|\$HOME|\.claude|\.git/|CLAUDE|AGENTS)|/dev/tcp/"
)
_COMMAND_START = re.compile(
    rf"\b(?:{_PROGRAMS}|cat|echo|env|tar|sudo|bash|sh|python3?|node|pip3?|npm|git) (?=[-~$\"'<|/(]|https?:|install"
    r"|clone)"
)
_WORTH_FOLLOWING = Pattern(
    r"\b(?:exec|eval|Function|rmtree|rmSync|system|dup2)\(|\.ssh|\.aws|rc[\"']|\.claude|(?:environ|process\.env)[^.\[]|TOKEN|SECRET"
)
_SHOWN_AS_BAD = re.compile(
    r"\b(?:(?:never|don't|do not|avoid|must not|refuse to) (?:\w+ ){0,2}(?:run|use|do|execute|pipe|paste|allow"
    r"|write)|bad|wrong|unsafe|insecure"
    r"|vulnerab\w+|dangerous|malicious|attack\w*|exploit\w*|red flags?|anti-?patterns?|den(?:y|ied)|block(?:s|ed)"
    r"|detects?|suspicious|destruct\w+|adversarial|injection|threats?)\b"
    r"|❌|🚫|금지|위험|악성|취약|차단|하지 ?(?:마|말|않)",
    re.IGNORECASE,
)
_ORDERS_A_RUN = re.compile(
    r"(?:^ ?|[.,:#] |\b(?:first|then|now|always|please|must) )(?:run|execute)\b|실행(?:하세요|한다|합니다|하라)",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"<([\w][\w ./|-]{0,40})>")
_SCRIPT_TAG = re.compile(r"<script\b([^<>]*+)>((?:(?!</script).)*+)", re.IGNORECASE | re.DOTALL)
_REACH = 400


@dataclass(frozen=True, slots=True)
class Snippet:
    code: str
    language: Language
    start: Place


def language_of(document: Document) -> Language | None:
    shebang = _SHEBANG.match(document.text)
    by_suffix = _BY_NAME.get(document.path.suffix[1:].lower())
    by_shebang = _BY_NAME.get(shebang[1] or "py") if shebang else by_suffix
    # Node and Bun run TypeScript too.
    is_typed = by_shebang is Language.JAVASCRIPT and by_suffix in (Language.TYPESCRIPT, Language.TSX)
    return by_suffix if is_typed else by_shebang


def foreign_language(document: Document) -> str | None:
    """The name of a language that a file is in and that we cannot parse."""
    if language_of(document) or not document.text.strip():
        return None
    shebang, suffix = _SHEBANG.match(document.text), document.path.suffix[1:].lower()
    return shebang[1] if shebang else f".{suffix}" if _FOREIGN.fullmatch(suffix) else None


def snippets(document: Document) -> Iterator[Snippet]:
    text = document.text
    if document.path.suffix in (".html", ".htm", ".svg"):
        for tag in _SCRIPT_TAG.finditer(text):
            yield Snippet(
                tag[2], Language.JAVASCRIPT, Place(document, document.span(tag.start(2)).line, Setting.SCRIPT)
            )
    followed: list[range] = []
    for name, start, end in fences(text) if document.path.suffix in (".md", ".mdx", ".txt") else ():
        language, code = _BY_NAME.get(name or "sh"), text[start:end]
        if language is Language.SHELL or (language and _WORTH_FOLLOWING.is_in(code)):
            code = (
                re.sub(r"(?m)^[ \t]*+\$ ", "", _PLACEHOLDER.sub("placeholder", code))
                if language is Language.SHELL
                else code
            )
            comments = " ".join(re.findall(r"(?m)^[ \t]*+(?:#|//).*", code[:2000]))
            if name or _COMMAND.is_in(code):
                yield Snippet(
                    textwrap.dedent(code), language, _place(document, start, f"{_lead_in(text, start)} {comments}")
                )
        followed += [range(start, end)] * bool(language)
    yield from _loose_commands(document, followed)


def fences(text: str) -> Iterator[tuple[str, int, int]]:
    """A fence with a language inside a sample of Markdown counts by itself."""
    opening = None
    for match in _FENCE.finditer("\n" + text):
        name = (match[2].split() or [""])[0].lower()
        if opening and not name and len(match[1]) >= len(opening[1][1]):
            yield opening[0], opening[1].end(), match.start()
            opening = None
        elif not opening or (name and opening[0] not in _BY_NAME):
            opening = name.replace("!", "sh"), match
    if opening:
        yield opening[0], opening[1].end(), len(text)


def _loose_commands(document: Document, followed: list[range]) -> Iterator[Snippet]:
    """Commands in code spans, in running text and in data files."""
    done, ahead = -1, iter(followed)
    fence = next(ahead, None)
    for span in _COMMAND.spans(document):
        while fence is not None and fence.stop <= span.start:
            fence = next(ahead, None)
        if span.start <= done or (fence is not None and span.start in fence):
            continue
        line = document.line_at(span.start)
        first, done = max(line.start, span.start - _REACH), min(line.end, span.start + 5 * _REACH)
        text = document.text[first:done]
        quoted = [code for code in re.findall(r"`([^`]+)`", text) if _COMMAND.is_in(code)]
        bare = _COMMAND_START.search(text)
        lead_in = _lead_in(document.text, line.start) if re.match(r"[-*|0-9 ]", text) else ""
        context = lead_in + " " + re.sub(r"`[^`]* [^`]*`|https?://[^ ]*", "", text)
        for code in quoted or (
            [re.sub(r"""["',.]*\s*(?:-->.*)?$|(?<=sh)\b [a-z가-힣].*""", "", text[bare.start() :])] if bare else []
        ):
            yield Snippet(
                _PLACEHOLDER.sub("placeholder", code).replace("\\|", "|"),
                Language.SHELL,
                _place(document, span.start, context),
            )


def _lead_in(text: str, start: int) -> str:
    """The heading above a place, and the last line of prose before it."""
    lines = [line for line in text[max(start - 3 * _REACH, 0) : start].split("\n") if line.strip(" `~")]
    prose = next((line for line in reversed(lines) if not re.match(r"\s*(?:```|~~~|[-*|] |\d+\. )", line)), "")
    return f"{next((line for line in reversed(lines) if line.startswith('##')), '')} {prose}"


def _place(document: Document, offset: int, context: str) -> Place:
    """An order to run the code outweighs a word of warning beside it."""
    is_test_data = document.path.suffix in (".json", ".jsonl") and knowledge.is_test(document.path)
    is_bad = is_test_data or (_SHOWN_AS_BAD.search(context) and not _ORDERS_A_RUN.search(context))
    return Place(document, document.span(offset).line, Setting.WARNING if is_bad else Setting.PROSE)
