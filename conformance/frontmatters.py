"""Seeded frontmatter as people type it, in English and Korean: often careless, and often not valid YAML."""

from __future__ import annotations

import json
import random
import unicodedata

_SENTENCES = (
    *("Tidies tables.", "Use when a test is flaky", "Reviews pull requests and notes risks.", "Deploys the app"),
    *("표를 정리합니다.", "회의록을 요청하면 사용하세요", "견적서를 만들고 검증한다.", "배포 전에 점검할 때"),
)
_AWKWARD = (
    *(
        "Use when: it fails",
        "Triggers:",
        "사용 시점: 배포",
        "예:",
        "참고：전각",
        "at 10:30",
        "https://example.com/a#b",
        "a : b",
    ),
    *(
        "#12",
        "C# and F#",
        "# note",
        "이슈 #3",
        "---",
        "--fix",
        "- dash",
        "a - b",
        "...",
        "—",
        "→ 결과",
        "?",
        "? why",
        "=",
    ),
    *(
        '"quoted"',
        "'single'",
        "it's",
        "users'",
        '5" disk',
        "“smart”",
        "‘둥근’",
        '"회의록", "정리"',
        "'a', 'b'",
        '""',
        "''",
    ),
    *(
        "[beta]",
        "[a] [b]",
        "[link](a.md)",
        "[배포]",
        "[",
        "]",
        "{name}",
        "{{ value }}",
        "{a: b}",
        "${HOME}",
        "}",
        "(a, b)",
    ),
    *(
        "*.md",
        "**bold**",
        "*",
        "&",
        "R&D",
        "&more",
        "!",
        "!important",
        "@user",
        "`code`",
        "`a: b`",
        "%",
        "100%",
        "~",
        ",",
    ),
    *(
        "|",
        "a | b",
        ">",
        "> quote",
        ">=3.11",
        "<file>",
        "<<",
        "C:\\Users\\new",
        "\\d+",
        "\\n",
        "\\",
        "/deploy",
        "$1",
        ":)",
    ),
    *(
        "true",
        "no",
        "null",
        "1.0",
        "007",
        "1e3",
        "2026-01-05",
        "😀",
        "⚠️",
        "👩‍💻",
        "\xa0",
        "\u3000",
        "\u200b",
        "\t",
        "  ",
        "·",
    ),
)
_FIELDS = {
    "argument-hint": (
        "[file]",
        "[env] [tag]",
        "<path> [--all]",
        '"[a] [b]"',
        "[파일] <형식>",
        "[a|b]",
        "[a, b] c",
        "[x: y]",
    ),
    "allowed-tools": ("Read, Grep", "Bash(git add:*)", "[Read, Bash(git log:*)]", '["Read", "Edit"]', "*", "[Read,]"),
    "disable-model-invocation": ("true", "false", "True", '"true"', "yes", "true # manual", "true,", "off", "false"),
    "user-invocable": ("true", "false"),
    "version": ("1.0", "1.0.0", '"2"', "v1: beta"),
    "license": ("MIT", "Proprietary. See: LICENSE", "© 2026", ""),
    "author": ("@team", "Team <team@example.com>", "플랫폼 팀", "a & b"),
    "tags": ("[a, b]", "#a #b", "[#a, #b]", "[표, 정리", "a, b", "[]", "[c++, c#, @a]", "{a, b}", "[what?, a:b]"),
    "paths": ("**/*.ts", '"src/**"', "[*.py]", "src/*.{ts,js}"),
    "metadata": ("", "{}", "{a: b}", "mine", "null"),
}
_PROSE_KEYS = (
    "when_to_use",
    "when_to_use",
    "compatibility",
    "description_ko",
    "설명",
    "Use when",
    "title2",
    "description",
)
_INDENTS = ("  ",) * 12 + ("    ", "    ", " ", "\t", "", " \t", "\xa0\xa0", "\u3000")


class Typist:
    def __init__(self, seed: str) -> None:
        self.random = random.Random(seed)

    def skill(self, name: str) -> str:
        """The whole of a SKILL.md."""
        declared = self._mostly(
            name, f'"{name}"', f"{name}-표", f"My {name}", f"kit:{name}", f"{name} # id", f"[{name}]"
        )
        fields = [self._pair("name", declared)] * (self.random.random() < 0.93)
        fields += [self._prose("description")] * (self.random.random() < 0.98)
        for _ in range(self.random.choice((0, 0, 1, 1, 2, 3))):
            fields.insert(self.random.choice((len(fields), self.random.randint(0, len(fields)))), self._other_field())
        indent = self._mostly("", " ", "  ", "\t", odds=0.98)
        inside = "\n".join(indent + line for line in "\n".join(fields).split("\n"))
        opener = self._mostly("---", "--- ", "\ufeff---", "\n---", "---\n", "----", "--- # meta", odds=0.94)
        closer = self._mostly("---", "--- ", "\n---", " ---", "----", "...", "--", odds=0.94)
        text = f"{opener}\n{inside}\n{closer}\n" + self._mostly("\n# Title\n\nBody.\n", "본문.\n\n---\n\n끝.\n", "")
        text = self._mostly(text, unicodedata.normalize("NFD", text), odds=0.98)
        return self._mostly(text, text.replace("\n", "\r\n"), text.replace("\n", "\r\n", 2), odds=0.8)

    def _mostly(self, usual: str, *others: str, odds: float = 0.85) -> str:
        return usual if self.random.random() < odds else self.random.choice(others)

    def _pair(self, key: str, value: str) -> str:
        key = self._mostly(key, f'"{key}"', key.title(), f" {key}", f"- {key}", odds=0.98)
        colon = self._mostly(": ", ":", " : ", ":  ", ":\t", "：", ":\xa0", " = ", odds=0.94)
        return key + colon + value + self._mostly("", " ", "  ", "\t", " # note", "  # 참고: 임시", odds=0.92)

    def _words(self) -> str:
        words = [self.random.choice(_SENTENCES)]
        for _ in range(self.random.choice((0, 0, 1, 1, 1, 2, 3))):
            words.insert(self.random.randint(0, len(words)), self.random.choice(_AWKWARD))
        return self._mostly(" ".join(words), "".join(words), self.random.choice(_AWKWARD), odds=0.92)

    def _lines(self, count: int) -> str:
        indent = self.random.choice(_INDENTS)
        gaps = (self._mostly("\n", "\n\n", "\n  \n", "\n\t\n", "\n# note\n", odds=0.88) for _ in range(count))
        return "".join(gap + self._mostly(indent, *_INDENTS, odds=0.92) + self._words() for gap in gaps)

    def _prose(self, key: str) -> str:
        words, more = self._words(), self._lines(self.random.randint(1, 2))
        header = self._mostly(self.random.choice(">|"), ">-", "|-", ">+", "|2", "> # note", "| ", ">>", odds=0.6)
        styles = (
            *(words,) * 8,
            *(f'"{words}"', f"'{words}'", json.dumps(words, ensure_ascii=False), json.dumps(words)),
            *(header + more,) * 4,
            *(words + more, words + more, more, f'"{words}{more}"', f"'{words}{more}'"),
            self.random.choice((f'"{words}', f"“{words}”", f'"{words}".', f"{header} {words}", f'"""{words}"""', "")),
        )
        return self._pair(key, self.random.choice(styles))

    def _other_field(self) -> str:
        key, indent = self.random.choice(list(_FIELDS)), self.random.choice(_INDENTS)
        values = [self._mostly(self.random.choice(_FIELDS[key]), self._words(), odds=0.7) for _ in range(2)]
        kinds = (
            *(self._pair(key, values[0]),) * 6,
            *(self._prose(self.random.choice(_PROSE_KEYS)),) * 3,
            f"{key}:" + "".join(f"\n{indent}{self._mostly('- ', '-', '* ', '-  ')}{value}" for value in values),
            f"metadata:\n{indent}{self._pair(key, values[0])}\n{indent}short-description: {self._words()}",
            f"metadata:\n{indent}kit:\n{indent * 2}{self._pair(key, values[0])}",
            f'{key}: [\n{indent}"a",\n{indent}b{self._mostly("", ",", " # note")}\n{self._mostly("", indent)}]',
            f'metadata:{self._mostly(" ", chr(10) + indent)}{{"kit": {{"emoji": "😀",\n{indent}"os": ["linux"]}}}}',
            self.random.choice(("", "  ", "\t", f"# {self._words()}", f"  # {self._words()}", self._words())),
        )
        return self.random.choice(kinds)
