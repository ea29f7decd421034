"""사람이 적은 값과 표를 읽는다. 뜻이 분명하면 받아들이고, 애매하면 어디가 왜 문제인지 알린다."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


class InputError(Exception):
    """입력을 고쳐야 하는 문제. 메시지를 그대로 사용자에게 보여 준다."""


def parse_at(where: str, parse: Callable[[Any], T], value: Any) -> T:
    try:
        return parse(value)
    except InputError as error:
        raise InputError(f"{where}: {error}") from None


def squeeze(text: str) -> str:
    """공백, 전각 문자, 자모 분리(NFD)처럼 눈으로 구별하기 어려운 차이를 없앤다."""
    return re.sub(r"[\s\u200b\ufeff]", "", unicodedata.normalize("NFKC", text))


def parse_text(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip()


def parse_code(text: str) -> str:
    if not squeeze(text):
        raise InputError("비어 있습니다.")
    return squeeze(text).upper()


def parse_whole(text: str, unit: str = "") -> int:
    # 소수점 아래 0을 세 개부터 받으면 천 단위를 점으로 찍은 189.000이 189가 된다.
    match = re.fullmatch(rf"(\d{{1,12}}|\d{{1,3}}(?:,\d{{3}}){{1,3}})(?:\.00?)?(?:{unit})?", squeeze(text))
    if not match:
        raise InputError(f"{text!r}: 12나 1,200처럼 0 이상의 정수(12자리까지)로 적어 주세요.")
    return int(match[1].replace(",", ""))


def parse_won(text: str) -> int:
    return parse_whole(text.strip().lstrip("₩￦\\"), "원")  # 한국어 윈도우는 ₩를 역슬래시로 저장한다.


def parse_days(text: str) -> int:
    return parse_whole(text, "일|영업일")


def parse_percent(text: str) -> Decimal:
    match = re.fullmatch(r"(\d{1,3}(?:\.\d\d?0*)?)(%?)", squeeze(text))
    if not match or Decimal(match[1]) > 100:
        raise InputError(f"{text!r}: 7.5%처럼 0%에서 100% 사이로, 소수 둘째 자리까지 적어 주세요.")
    percent = Decimal(match[1])
    if not match[2] and 0 < percent <= 1:
        raise InputError(f"{text!r}: {percent}%인지 {show_percent(percent * 100)}인지 알 수 없습니다. %를 붙여 주세요.")
    return percent


def parse_date(text: str) -> date:
    day = squeeze(re.sub(r"[ T]0?0:00(:00)?$", "", text.strip()))
    match = re.fullmatch(r"(20\d\d)[-./년](\d\d?)[-./월](\d\d?)[.일]?(?:\(\w+\))?", day)
    if match := match or re.fullmatch(r"(20\d\d)(\d\d)(\d\d)", day):
        with suppress(ValueError):
            return date(*map(int, match.groups()))
    raise InputError(f"{text!r}: 달력에 있는 날짜를 2026-10-16처럼 연, 월, 일 순서로 적어 주세요.")


def show_percent(percent: Decimal) -> str:
    return f"{percent.normalize():f}%"


def show_date(day: date) -> str:
    return f"{day.year}년 {day.month}월 {day.day}일 ({'월화수목금토일'[day.weekday()]})"


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path.name} {line}행: UTF-8이 아닙니다. UTF-8로(엑셀에서는 'CSV UTF-8') 다시 저장해 주세요."
        ) from None
    except OSError as error:
        raise InputError(f"{path}: 파일을 열 수 없습니다({error.strerror}).") from None


def read_rows(path: Path) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(read_text(path)), skipinitialspace=True)
    try:
        return [(reader.line_num, row) for row in reader if squeeze("".join(row))]
    except csv.Error as error:
        raise InputError(f"{path.name} {reader.line_num}행: CSV로 읽을 수 없습니다({error}).") from None


def read_table(path: Path, columns: dict[str, Callable[[str], Any]], *, unique: bool = True) -> list[list[Any]]:
    """각 행의 값을 `columns`의 순서로 돌려준다. `unique`이면 그 첫 열의 값은 겹칠 수 없다."""
    rows = iter(read_rows(path))
    # 머리글 위의 제목 줄은 건너뛴다.
    header = next((names for _, row in rows if set(columns) <= set(names := [squeeze(cell) for cell in row])), None)
    if header is None or any(header.count(name) > 1 for name in columns):
        raise InputError(f"{path.name} 1행: 머리글에 {', '.join(columns)} 열이 쉼표로 나뉘어 하나씩 있어야 합니다.")
    table: list[list[Any]] = []
    first_line: dict[Any, int] = {}
    for line, row in rows:
        where = f"{path.name} {line}행"
        if len(row) != len(header):  # 따옴표 없는 189,000을 189원으로 읽지 않으려면 칸 수가 꼭 맞아야 한다.
            raise InputError(
                f"{where}: 머리글은 {len(header)}칸인데 이 줄은 {len(row)}칸입니다. "
                '칸 수를 맞추고, 쉼표가 든 값은 "1,200,000원"처럼 큰따옴표로 감싸 주세요.'
            )
        values = [parse_at(f"{where} {name}", parse, row[header.index(name)]) for name, parse in columns.items()]
        if unique and first_line.setdefault(values[0], line) != line:
            raise InputError(f"{where}: {next(iter(columns))} 값이 {first_line[values[0]]}행과 겹칩니다.")
        table.append(values)
    return table
