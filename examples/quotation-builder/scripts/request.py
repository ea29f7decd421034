"""request.json을 읽는다. 여기서는 형식만 보고, 받아들일 수 있는 조건인지는 검증기가 본다."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

from parsing import InputError, parse_at, parse_date, parse_percent, parse_text, parse_whole, read_text, squeeze
from policy import Policy, Product

T = TypeVar("T")
KEYS = ("customer", "contact", "title", "note", "items", "discount", "due", "issue_date", "valid_until")
VALID_FOR = timedelta(days=30)
MAX_TEXT = 200  # 양식의 가장 큰 칸인 비고에 들어가는 길이


@dataclass(frozen=True)
class Item:
    product: Product
    quantity: int

    @property
    def amount(self) -> int:
        return self.product.price * self.quantity


@dataclass(frozen=True)
class Request:
    customer: str
    contact: str
    title: str
    note: str
    items: list[Item]
    discount: Decimal
    issue_date: date
    due: date
    valid_until: date


def read_request(path: Path, policy: Policy) -> Request:
    try:
        # 숫자도 적힌 그대로 받아 float를 거치지 않는다.
        data = json.loads(read_text(path), parse_int=str, parse_float=str, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"{path.name} {error.lineno}행: JSON 문법에 맞지 않습니다({error.msg}).") from None
    except KeyError as error:
        raise InputError(f"{path.name}: {error} 키가 두 번 나옵니다. 하나만 남겨 주세요.") from None
    return parse_at(path.name, lambda fields: parse_request(fields, policy), data)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = {}
    for key, value in pairs:
        if key in fields:
            raise KeyError(key)
        fields[key] = value
    return fields


def parse_request(fields: Any, policy: Policy) -> Request:
    check_keys(fields, KEYS)
    entries = fields.get("items")
    if not isinstance(entries, list) or not entries:
        raise InputError("items에 품목을 하나 이상 목록으로 적어 주세요.")
    items = [
        parse_at(f"items의 {number}번째 품목", lambda entry: parse_item(entry, policy), entry)
        for number, entry in enumerate(entries, 1)
    ]
    issued = field(fields, "issue_date", parse_date) or date.today()
    due = field(fields, "due", lambda text: parse_due(text, issued, policy))
    return Request(
        customer=field(fields, "customer", parse_label) or "",
        contact=field(fields, "contact", parse_label) or "",
        title=field(fields, "title", parse_label) or "",
        note=field(fields, "note", parse_label) or "",
        items=items,
        discount=field(fields, "discount", parse_percent) or Decimal(0),
        issue_date=issued,
        due=due or policy.add_business_days(issued, max(item.product.lead_days for item in items)),
        valid_until=field(fields, "valid_until", parse_date) or issued + VALID_FOR,
    )


def parse_item(fields: Any, policy: Policy) -> Item:
    check_keys(fields, ("code", "quantity"))
    product, quantity = field(fields, "code", policy.product), field(fields, "quantity", parse_whole)
    if not product or not quantity:
        raise InputError("code와 1 이상의 quantity가 있어야 합니다.")
    return Item(product, quantity)


def parse_due(text: str, issued: date, policy: Policy) -> date:
    if match := re.fullmatch(r"영업일(\d{1,4})일|(\d{1,4})영업일", squeeze(text)):
        return policy.add_business_days(issued, int(match[1] or match[2]))
    try:
        return parse_date(text)
    except InputError as error:
        raise InputError(f"{error} 기간은 '영업일 10일'처럼 적습니다.") from None


def parse_label(text: str) -> str:
    if len(label := parse_text(text)) > MAX_TEXT:
        raise InputError(f"{len(label)}자는 양식에 들어가지 않습니다. {MAX_TEXT}자 이내로 줄여 주세요.")
    return label


def check_keys(fields: Any, known: tuple[str, ...]) -> None:
    if not isinstance(fields, dict):
        raise InputError(f"{', '.join(known)} 키를 가진 객체여야 합니다.")
    # 철자가 틀린 키를 넘기면 고객이 요청한 할인이나 납기가 말없이 빠진다.
    if unknown := [key for key in fields if key not in known]:
        raise InputError(f"모르는 키가 있습니다: {', '.join(unknown)}. 쓸 수 있는 키: {', '.join(known)}")


def field(fields: dict[str, Any], key: str, parse: Callable[[str], T]) -> T | None:
    value = fields.get(key)
    if value is not None and not isinstance(value, str):
        raise InputError(f"{key}: 문자열이나 숫자 하나로 적어 주세요.")
    return parse_at(key, parse, value) if value and value.strip() else None
