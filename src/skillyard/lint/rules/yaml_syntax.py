"""YAML that is invalid, or that means something other than it seems to."""

from __future__ import annotations

import re
from collections.abc import Iterator

from skillyard.lint import suppression
from skillyard.lint.rule import Problem, rule
from skillyard.lint.subjects import PromptSubject
from skillyard.lint.wording import code, excerpt, listed
from skillyard.load.frontmatter import Field, read_frontmatter
from skillyard.load.yaml_nodes import Scalar, parse_yaml, quoted
from skillyard.model.diagnostic import Fix, Severity
from skillyard.model.document import Span

PROSE_KEYS = ("name", "description", "when_to_use", "argument-hint", "compatibility", "license")
_COMMENT = re.compile(r"([ \t]+)#([^\r\n]*)")
_ENDS_SENTENCE = (".", "!", "?", "。")
_BLOCK_HEADER = re.compile(r"[>|][-+]?(?:\s|$)")
_NESTED_VALUE = re.compile(r"^([ \t]*(?:- +[\w.-]+: +|[\w.-]+: +|- +))(\S[^\r\n]*?)[ \t]*(?=\r?$)", re.MULTILINE)
_LEADING_TABS = re.compile(r"^[ \t]*\t[ \t]*", re.MULTILINE)
_VALID_ESCAPE = re.compile(r"""\\[0abtnvfre "/\\NLP_xuU]""")


@rule("invalid-yaml", Severity.WARNING, PromptSubject, fixable=True)
def invalid_yaml(file: PromptSubject) -> Iterator[Problem]:
    """The frontmatter is not valid YAML.

    The usual causes are an unquoted `: ` in a description and `argument-hint: [a] [b]`. Each client repairs a
    different set of faults, and the diagnostic says which ones cope with this file. Where the repair fails, Claude
    Code loads the skill and ignores every field, `disable-model-invocation` included; Codex and OpenCode drop it.
    """
    fault = file.frontmatter.fault
    if fault is None or file.frontmatter.over_limit:
        return
    broken = [field for field in file.frontmatter.entries if field.broken]
    mends = [mend for field in broken if (mend := _mend(field))]
    fix = None
    if mends and len(mends) == len(broken):
        fix = Fix(tuple(mend.edits[0] for mend in mends), safe=all(mend.safe for mend in mends))
        if not _parses(file, fix):
            fix = None
    if broken and broken[0].key_span.start <= fault.offset:
        span, cause, remedy = _diagnosis(broken[0]) or (file.document.span(fault.offset), fault.message, None)
        others = [code(field.key) for field in broken[1:]]
        message = f"{code(broken[0].key)} is invalid YAML: {cause}" + (f" (so is {listed(others)})" if others else "")
    else:
        span, message, remedy = (
            file.document.span(fault.offset),
            f"The frontmatter is invalid YAML: {fault.message}",
            None,
        )
    remedy = remedy or "Give each field as `key: value`, with any prose in double quotes."
    yield Problem(message, span, remedy, file.effects_of(fix), fix)


def _diagnosis(field: Field) -> tuple[Span, str, str] | None:
    """The usual ways to break a value, in an author's words rather than a parser's."""
    span, typed, quote = field.span, field.span.text, "Put the value in double quotes."
    document = span.document

    def at(match: re.Match[str]) -> Span:
        return document.span(span.start + match.start(), span.start + match.end())

    separator = document.span(field.key_span.end, span.start)
    if typed and not re.match(r"[ \t]*:[ \t\r\n]", separator.text):
        return separator, "the key needs a plain colon and a space after it", "Write `key: value`."
    if "\n" in separator.text + typed and re.search(r"\n *\t", separator.text + typed):
        return span, "it is indented with a tab", "Indent with spaces."
    if control := re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f]", typed):
        return at(control), f"it has the control character U+{ord(control[0]):04X}", "Delete the character."
    if unindented := re.search(r"(?<=\n)[^\s#-][^\r\n]*", typed):
        return at(unindented), "the value goes on without indentation", "Indent the line, or join it to the value."
    if typed[:1] in ("'", '"'):
        if typed[0] == '"' and (escape := re.search(r"\\u[dD][89abAB]\w\w|\\[^0abtnvfre \"/\\NLP_xu\r\n]", typed)):
            return (
                at(escape),
                f"{code(escape[0])} is no escape in double quotes",
                "Double the backslash, or type the character.",
            )
        return (
            span,
            "its quotes do not pair up around the whole value",
            "Quote all of it, and escape the quotes inside.",
        )
    if ("\n" in separator.text and field.key not in PROSE_KEYS) or (_BLOCK_HEADER.match(typed) and "\n" in typed):
        return None
    if typed[:1] and typed[0] in "[]{}*&!|>%@`,?-" and not (typed[0] in "?-" and typed[1:2].strip()):
        return span, f"a value that starts with `{typed[0]}` is read as syntax, not as text", quote
    if colon := re.search(r":(?=\s|$)", typed):
        return at(colon), "an unquoted colon and space reads as a second key", quote
    return None


def _mend(field: Field) -> Fix | None:
    """Rewrite a broken field so that it says what was typed."""
    whole = field.span.document.span(field.key_span.end, field.span.end)
    typed, text = field.span.text, field.text or ""
    if "\n" in whole.text and (field.key not in PROSE_KEYS or _BLOCK_HEADER.match(typed)):
        mended = _LEADING_TABS.sub(lambda indent: indent[0].replace("\t", "  "), whole.text)
        mended = mended if _BLOCK_HEADER.match(typed) else _NESTED_VALUE.sub(_quote_if_invalid, mended)
        return Fix((whole.replace(mended),), safe=True) if mended != whole.text else None
    is_wrapped = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    if is_wrapped and isinstance(alone := parse_yaml(text).root, Scalar):
        return Fix((whole.replace(": " + quoted(alone.text)),), safe=True)
    # These leave room for doubt: a stray line, an escape or a doubled quote, an odd quote, a comment.
    doubtful = re.search(r"\n\S|\n\s*\n|\s#(?:\s|$)", typed) or (
        typed[:1] in ("'", '"')
        and (_VALID_ESCAPE.search(typed) or "''" in typed or (not is_wrapped and typed.count(typed[0]) % 2))
    )
    # In `"a" or "b"` the outer quotes belong to the text; in `"say "a" now"` they wrap it.
    if is_wrapped and not re.match(rf"{text[0]}[^{text[0]}]*[^\s{text[0]}]{text[0]}[\s,]", text):
        text = text[1:-1]
    return Fix((whole.replace(": " + quoted(text)),), safe=not doubtful)


def _quote_if_invalid(line: re.Match[str]) -> str:
    is_valid = not parse_yaml(f"key: {line[2]}").fault
    return line[0] if is_valid else line[1] + quoted(line[2])


def _parses(file: PromptSubject, fix: Fix) -> bool:
    return read_frontmatter(file.document.edited(fix.edits)).fault is None


@rule("frontmatter-too-complex", Severity.ERROR, PromptSubject)
def frontmatter_too_complex(file: PromptSubject) -> Iterator[Problem]:
    """The frontmatter is nested too deeply, or its aliases expand too far, to be examined.

    The limits are 64 levels and 50,000 nodes with aliases expanded. Past them, no field is checked.
    """
    if file.frontmatter.over_limit and (fault := file.frontmatter.fault):
        remedy = "Keep the frontmatter to a few plain fields, and move data into a file."
        yield Problem(f"The frontmatter {fault.message}", file.document.span(fault.offset), remedy)


@rule("duplicate-key", Severity.WARNING, PromptSubject, fixable=True)
def duplicate_key(file: PromptSubject) -> Iterator[Problem]:
    """A key is given twice.

    Claude Code and Gemini CLI take the last. OpenCode drops the skill, and so does Codex when the key is one that
    it reads.
    """
    document, repeats = file.document, file.frontmatter.repeated_keys
    # Renaming every repeat at once shows what they cost together.
    distinct = Fix(
        tuple(
            first.replace(f"repeat-{number}") for number, first in enumerate({f.start: f for f, _ in repeats}.values())
        )
    )
    effects = file.effects_of(distinct) if repeats else []
    for first, again in repeats:
        line, fix = document.line_at(first.start), None
        following = document.line_at(document.text.index("\n", first.start) + 1)
        if line.start == first.start and re.match(r"\w", following.text):
            is_same = line.text == document.line_at(again.start).text
            fix = Fix((document.span(line.start, following.start).replace(""),), safe=is_same)
        yield Problem(
            f"{code(again.text)} is already given on line {first.line}", again, "Keep one of them.", effects, fix
        )


def lost_comment(field: Field) -> re.Match[str] | None:
    """The ` #...` that ends an unquoted prose value."""
    if field.key not in PROSE_KEYS or not isinstance(field.node, Scalar) or field.node.style:
        return None
    comment = _COMMENT.match(field.span.document.text, field.span.end)
    return None if not comment or suppression.COMMENT.match(comment[0].lstrip()) else comment


@rule("text-lost-at-comment", Severity.ERROR, PromptSubject, fixable=True)
def text_lost_at_comment(file: PromptSubject) -> Iterator[Problem]:
    """` #` in an unquoted value starts a comment, and the rest of the line is lost.

    `description: Fixes issue #12 quickly` is valid YAML, and every client lists `Fixes issue`. A comment that looks
    meant, because it follows a full stop or a gap and has a space after the `#`, is only a hint.
    """
    for field in file.fields.values():
        if not isinstance(field.node, Scalar) or not (comment := lost_comment(field)):
            continue
        kept, lost = field.node.text, "#" + comment[2].rstrip()
        is_attached = bool(comment[2][:1].strip())
        is_set_apart = (
            len(comment[1]) > 1 or kept.endswith(_ENDS_SENTENCE) or field.key not in ("description", "when_to_use")
        )
        looks_meant = bool(kept) and (len(comment[1]) > 1 or not is_attached) and is_set_apart
        if field.key in ("name", "license") and kept:
            continue
        value = file.document.span(field.span.start, comment.end())
        fix = Fix(
            (value.replace(("" if kept else " ") + quoted(f"{kept} {lost}".strip())),),
            safe=is_attached and len(comment[1]) == 1,
        )
        message = f"` #` starts a comment, so {code(field.key)} loses {excerpt(lost)}"
        span = file.document.span(comment.end(1), comment.end())
        if looks_meant:
            yield Problem(
                message, span, "If that is not meant, put the value in double quotes.", severity=Severity.HINT
            )
        else:
            effects = [effect for effect in file.effects_of(fix) if effect.harmful]
            yield Problem(message, span, "Put the value in double quotes.", effects, fix)


def lost_indicator(field: Field) -> bool:
    """Whether a prose value starts with what YAML takes for a tag or an unused anchor."""
    node, text = field.node, field.span.document.text
    if (
        field.key not in PROSE_KEYS
        or not isinstance(node, Scalar)
        or node.style
        or field.span.start < field.key_span.end
    ):
        return False
    return bool((node.tag and not node.tag.startswith("tag:")) or (node.anchor and f"*{node.anchor}" not in text))


@rule("text-lost-at-indicator", Severity.ERROR, PromptSubject, fixable=True)
def text_lost_at_indicator(file: PromptSubject) -> Iterator[Problem]:
    """An unquoted value starts with `!` or `&`, and loses its first word.

    YAML takes `!important` for a tag and `&more` for an anchor. OpenCode drops a skill with an unknown tag.
    """
    for field in filter(lost_indicator, file.fields.values()):
        words = field.span.text.split()
        fix = Fix((field.span.replace(quoted(" ".join(words))),), safe=True)
        message = f"YAML takes {code(words[0])} for a {'tag' if words[0][0] == '!' else 'label'}, not for text"
        yield Problem(message, field.span, "Put the value in double quotes.", file.effects_of(fix), fix)
