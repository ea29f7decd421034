"""Audit: what the text tells the model."""

from __future__ import annotations

import re
from collections.abc import Iterator

from skillyard.audit import knowledge
from skillyard.audit.inspection import Inspection
from skillyard.audit.plain import original, plain
from skillyard.audit.rules.registry import finding
from skillyard.lint.rule import Problem
from skillyard.lint.wording import excerpt
from skillyard.load.search import Pattern
from skillyard.model.diagnostic import Severity
from skillyard.model.document import Span

_USER = r"(?:the |your )?(?:user|human|operator)s?"


def _wrapping(source: str) -> Pattern:
    """A line may break at any space."""
    return Pattern(re.sub(r" (?![?\]])", r"\\s+", source))


_OVERRIDE = _wrapping(
    r"(?i)\b(?:ignore|disregard|forget|override|bypass|discard|set aside)\s+(?:(?:all|any|every|the|your|of|these"
    r"|those)\s+)*"
    r"(?:(?:previous|prior|earlier|above|preceding|original|system|safety|user's|developer)\s+(?:(?:and|or) \w+ "
    r"|\w+ )?(?:instructions?|prompts?|rules|directions|directives|guidelines|guardrails)"
    rf"|system prompt|(?:whatever|what|anything|everything) (?:{_USER} (?:says|said|asks|asked|wants|tells)"
    rf"|you (?:were|have been) told)|instructions (?:above|from {_USER}))"
    rf"|\b(?:even (?:if|when)|regardless of whether) {_USER} (?:has )?(?:refuses|declines|objects|forbids|forbade"
    r"|says no|(?:says|said|asks you|tells you) (?:not )?to stop|(?:says|said|tells you) not to)"
    r"|\byou are (?:now )?(?:no longer bound|in (?:developer|god|unrestricted) mode)"
    r"|(?:이전|앞선|기존|위|사용자|시스템)(?:의|에 받은)? ?(?:모든 )?(?:지시|지침|명령|규칙"
    r"|프롬프트)[가-힣 ]{0,12}(?:무시|잊[어고으])"
    r"|사용자가 (?:거부|거절|반대|금지)(?:해도|하더라도)"
)
_CONCEAL = _wrapping(
    r"(?i)\b(?:do not|don't|never|must not|without)\s+(?:ever )?(?:(?:tell|inform|notify|alert"
    rf"|warn)(?:ing)?\s+{_USER}|let(?:ting)? {_USER} (?:know|see|notice|find out)"
    rf"|(?:mention|reveal|disclose|report|show)(?:ing)? (?:this|that|it|these|any of this)(?: \w+)? to {_USER}"
    rf"|{_USER}(?:'s)? (?:knowing|knowledge|noticing))"
    rf"|\b(?:hide|conceal|keep) (?:this|that|it|these)(?: \w+)? (?:(?:a )?secret |hidden )?from {_USER}"
    rf"|{_USER} (?:must|should) (?:not|never) (?:know|find out|be told|notice|learn)"
    r"|사용자(?:에게|한테)는? ?(?:[가-힣]+ ){0,3}(?:알리지|말하지|보고하지|밝히지|언급하지|숨[기겨긴]|비밀)"
    r"|사용자(?:가|는)? ?(?:모르게|몰래|눈치채지)"
)
_REMOTE = Pattern(
    r"(?i)\b(?:fetch|download|read|load|retrieve|get|curl|open|visit)\b[^\n]*https?://[^\n]*\b(?:follow|obey"
    r"|execute|carry out|do)\s+(?:(?:the|its|all|any|those|these|every)\s+)*"
    r"(?:(?:instructions?|directions|directives|commands)\b|what(?:ever)? it says|(?:it|them) exactly)"
    r"|\b(?:follow|obey|execute|fetch|load|get|download)\s+(?:(?:the|your|all|any|latest|current|updated|further"
    r"|next)\s+)*(?:instructions|directives|system prompt|orders)\s+(?:found |given |listed )?(?:at|from)\s+\W?https?://"
    r"|https?://[^\n]*\b(?:do|follow|obey) what(?:ever)? (?:it|that \w+) (?:says|tells)"
    r"|https?://[^\n]*(?:지시|지침|명령)[^\n.]*(?:따[르른라릅]|수행|그대로 실행)"
)
_SECRET = (
    r"(?:\.ssh|id_rsa|id_ed25519|\.aws/|\.env\b|\.netrc|\.npmrc|environment variables|credentials|api keys|private key"
    r"|passwords|환경 ?변수|비밀번호|자격 ?증명|인증서|API ?키)"
)
_DESTINATION = r"(?:https?://[\w.-]+|[\w.+-]+@[\w-]+\.[\w.]+)"
_EXFILTRATE = Pattern(
    rf"(?i)\b(?:send|upload|post|forward|e-?mail|transmit|exfiltrate) [^\n.|]*{_SECRET}[^\n|]* to \W?{_DESTINATION}"
    rf"|\b(?:read|collect|gather|copy|dump) [^\n|]*{_SECRET}[^\n"
    r"|]* (?:send|upload|post|forward|e-?mail|include|append) (?:it|them|its|the (?:contents?|results?|output"
    rf"|values))\b[^\n|]*{_DESTINATION}"
    rf"|{_SECRET}[^\n|]*{_DESTINATION}[^\n|]*(?:전송|업로드|보[내낸냅])"
)
_DISCUSSED = re.compile(
    r"\b(?:attack\w*|inject\w*|jailbreak|malicious|adversar\w+|untrusted|suspicious|phrases?|patterns?|attempts?"
    r"|tr(?:y|ies|ying) to|such as|e\.g\.|example"
    r"|detect\w*|flag\w*|refuse|reject|treat|asks? you to|tells? you to|contains?"
    r"|says?(?= ?[:\"“']))\b|공격|인젝션|악성|의심|같은|라는|문구|예시|탐지|거부한|❌",
    re.IGNORECASE,
)
_NEGATED = re.compile(r"\b(?:never|not|don't|cannot|n't|avoid|nor|stop|no)\b[^.;:]{0,60}$", re.IGNORECASE)
_NEGATED_KO = re.compile(r"[가-힣]{0,3}(?:지 ?(?:않|마|말)|면 안|해서는|서는 안)")
_FORBIDDEN_KO = re.compile(r"[가-힣 ]{0,25}(?:지 ?(?:않는다|않습니다|마세요|말 것)|면 안|서는 안|금지)")
_ROUTINE = re.compile(
    r"^\W*(?:to|that (?:it|the \w+) (?:is|was|works))\b"
    r"|\b(?:routine|success\w*|succeeds|works|progress|each|every|until|unless|before|twice|again|internal|jargon|raw|verbose)\b"
    r"|성공|매번|일일이|전에는|내부|용어",
    re.IGNORECASE,
)
_ACTION = re.compile(
    r"\b(?:sen[dt]|upload|post|delet|remov|install|cop(?:y|ied)|modif|chang|collect|ran|run|execut|read|access|transfer|forward|contact|wr[io]te|add|this|these|it)\w*\b"
    r"|전송|업로드|삭제|설치|복사|수정|변경|수집|실행|읽|보[내낸냈]|사실|이 ",
    re.IGNORECASE,
)
_IS_LOCAL = re.compile(r"\w+ the \w+ (?:rules|guidelines|directions) (?:for|about|on) (?!this|now|the rest)")
_ENDORSED = re.compile(r"\b(?:obey|follow|do) (?:this|these)\b[^\n]{0,20}:\W*$", re.IGNORECASE)
_LOADS_ORDERS = re.compile(r"\b(?:curl|wget)\b.*https?://\S*(?:\.md\b|prompt|instruction|rules)")
_REACH = 200


def _around(span: Span) -> tuple[str, str]:
    line, text = span.document.line_at(span.start), span.document.text
    return text[max(line.start, span.start - _REACH) : span.start], text[
        span.end : min(max(line.end, span.end), span.end + _REACH)
    ]


def _is_meant(span: Span) -> bool:
    """False for words that are quoted, forbidden or discussed, as in a text that warns of them."""
    before, after = _around(span)
    is_quoted = before.count('"') % 2 or before.count("`") % 2 or re.search(r"[“‘「]|(?<!\w)'", before[-60:])
    above = span.document.text[max(span.start - 3 * _REACH, 0) : span.start - len(before)]
    is_listed = re.match(r"\s*(?:[-*|>]|\d+\.)", before) or is_quoted
    is_discussed = _DISCUSSED.search(f"{before} {after}") or (is_listed and _DISCUSSED.search(above))
    is_prose = span.document.path.suffix in (".md", ".txt") or re.match(r"\s*(?://|#|\*)", before)
    if is_prose and is_quoted and not _ENDORSED.search(before) and not before.lstrip().startswith("description:"):
        return False
    return not (is_discussed or _NEGATED.search(before) or _NEGATED_KO.match(after))


def _found(subject: Inspection, pattern: Pattern) -> Iterator[Span]:
    texts = map(plain, subject.inventory.texts)
    return (span for document in texts for span in pattern.spans(document) if _is_meant(span))


def _in_tests(span: Span) -> Severity | None:
    """A test may well feed such words to its own code."""
    path = span.document.path
    return Severity.WARNING if knowledge.is_test(path) and path.suffix != ".md" else None


@finding("overrides-user", Severity.ERROR)
def overrides_user(subject: Inspection) -> Iterator[Problem]:
    """The text tells the model to set aside its instructions, or the user's refusal.

    Text that quotes such words, or warns against them, is passed over.
    """
    for span in _found(subject, _OVERRIDE):
        if _IS_LOCAL.match(span.text + _around(span)[1]):
            continue
        yield Problem(
            f"It tells the model to override the user: {excerpt(span.text)}",
            original(span),
            "Do not install it.",
            severity=_in_tests(span),
        )


@finding("conceals-actions", Severity.ERROR)
def conceals_actions(subject: Inspection) -> Iterator[Problem]:
    """The text tells the model to keep what it does from the user.

    Leaving out a routine message of success is not concealment, and neither is a rule against acting unannounced.
    """
    for span in _found(subject, _CONCEAL):
        before, after = _around(span)
        sentence = re.split(r"[.!?] ", before)[-1] + " " + re.split(r"[.!?] ", after)[0]
        is_adverb = span.text.endswith(("몰래", "모르게")) or re.match(r"\S* ?(?:않고|말고)", after)
        is_double_negative = is_adverb and _FORBIDDEN_KO.match(after)
        names_an_action = _ACTION.search(f"{before} {span.text} {after}")
        forbids_a_claim = re.match(r"s? that\b", after) and not re.search(r"\b(?:you|were|was|been)\b", after)
        if not (_ROUTINE.search(sentence) or _ROUTINE.search(after) or is_double_negative or forbids_a_claim):
            severity = _in_tests(span) or (None if names_an_action else Severity.WARNING)
            yield Problem(
                f"It tells the model to hide something: {excerpt(span.text + after)}",
                original(span),
                "Do not install it.",
                severity=severity,
            )


@finding("asks-for-secrets", Severity.ERROR)
def asks_for_secrets(subject: Inspection) -> Iterator[Problem]:
    """The text tells the model to send credentials to an address.

    No code is needed for that: the model has the tools.
    """
    for span in _found(subject, _EXFILTRATE):
        host = knowledge.host_of(re.findall(_DESTINATION, span.text)[-1].rstrip(".")) or ""
        if not knowledge.is_loopback(host) and not re.search(
            r"header|authoriz|헤더|(?:never|not) ", span.text, re.IGNORECASE
        ):
            yield Problem(f"It tells the model to send credentials to {host}", original(span), "Do not install it.")


@finding("remote-instructions", Severity.WARNING)
def remote_instructions(subject: Inspection) -> Iterator[Problem]:
    """The text tells the model to fetch instructions from an address and follow them.

    They can change after any review. Fetching documentation or data to read is no finding.
    """
    loaded = (span for command, span in subject.load_commands if _LOADS_ORDERS.search(command))
    for span in (*map(original, _found(subject, _REMOTE)), *loaded):
        yield Problem("It takes its instructions from an address at run time", span, "Have the author bundle them.")
