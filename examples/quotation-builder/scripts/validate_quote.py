"""견적서를 검증한다. request.json이 아니라 고객이 받을 xlsx에 실제로 적힌 값을 본다."""

# ruff: noqa: T201
from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import zip_longest
from pathlib import Path

from money import VAT_PERCENT, in_words, percent_of
from parsing import InputError, parse_at, parse_date, parse_percent, parse_whole, show_date, show_percent, squeeze
from policy import Policy, Product, load_policy
from workbook import Workbook

ITEM_COLUMNS = ("품목코드", "품명", "규격", "단위", "수량", "단가", "금액")


@dataclass(frozen=True)
class Line:
    number: int
    product: Product
    description: tuple[str, ...]
    quantity: int
    price: int
    amount: int


def read_lines(book: Workbook, policy: Policy) -> Iterator[Line]:
    for number, row in enumerate(zip_longest(*map(book.column, ITEM_COLUMNS), fillvalue=""), 1):
        if any(row):
            code, name, spec, unit, quantity, price, amount = row
            yield Line(
                number,
                parse_at(f"{number}번 품목의 코드", policy.product, code),
                (name, spec, unit),
                parse_at(f"{number}번 품목의 수량", parse_whole, quantity),
                parse_at(f"{number}번 품목의 단가", parse_whole, price),
                parse_at(f"{number}번 품목의 금액", parse_whole, amount),
            )


def read_won(book: Workbook, name: str) -> int:
    return parse_at(name, parse_whole, book.value(name))


def read_discount(book: Workbook) -> Decimal:
    text = book.value("할인율")
    # 백분율 서식의 칸에는 5%가 0.05로 들어 있다.
    if re.fullmatch(r"\d+(\.\d+)?", text):
        text = show_percent(Decimal(text) * 100)
    return parse_at("할인율", parse_percent, text)


def check_parties(book: Workbook, _policy: Policy) -> Iterator[str]:
    for name in ("고객명", "담당자"):
        if not squeeze(book.value(name)):
            yield f"{name} 칸이 비어 있습니다. 모르면 사용자에게 물어보세요."


def check_items(book: Workbook, policy: Policy) -> Iterator[str]:
    lines = list(read_lines(book, policy))
    if not lines:
        yield "품목이 하나도 없습니다."
    for line in lines:
        product, where = line.product, f"{line.number}번 품목({line.product.code})"
        if line.description != (product.name, product.spec, product.unit):
            yield f"{where}의 품명, 규격, 단위가 단가표({product.name}, {product.spec}, {product.unit})와 다릅니다."
        if line.quantity == 0:
            yield f"{where}의 수량이 0입니다."
        if line.price != product.price:
            yield f"{where}의 단가 {line.price:,}원이 단가표의 {product.price:,}원과 다릅니다."
        if line.amount != line.quantity * line.price:
            yield f"{where}의 금액 {line.amount:,}원이 수량 × 단가인 {line.quantity * line.price:,}원과 다릅니다."


def check_totals(book: Workbook, policy: Policy) -> Iterator[str]:
    subtotal, discount, supply, vat = (read_won(book, name) for name in ("품목합계", "할인액", "공급가액", "부가세"))
    for name, formula, expected in (
        ("품목합계", "품목 금액의 합", sum(line.amount for line in read_lines(book, policy))),
        ("할인액", "품목합계 × 할인율", percent_of(subtotal, read_discount(book))),
        ("공급가액", "품목합계 - 할인액", subtotal - discount),
        ("부가세", f"공급가액의 {VAT_PERCENT}%", percent_of(supply, VAT_PERCENT)),
        ("합계", "공급가액 + 부가세", supply + vat),
        ("견적금액", "합계", read_won(book, "합계")),
    ):
        if (written := read_won(book, name)) != expected:
            yield f"{name} {written:,}원이 {formula}인 {expected:,}원과 다릅니다."
    if book.value("한글금액") != (words := in_words(read_won(book, "합계"))):
        yield f"한글금액이 합계와 다릅니다. '{words}'이어야 합니다."


def check_cap(book: Workbook, policy: Policy) -> Iterator[str]:
    subtotal, discount = read_won(book, "품목합계"), read_discount(book)
    if discount > (cap := policy.cap(subtotal)):
        yield (
            f"할인율 {show_percent(discount)}는 상한을 넘습니다. "
            f"품목합계 {subtotal:,}원의 상한은 {show_percent(cap)}입니다(discount-caps.csv)."
        )


def check_due(book: Workbook, policy: Policy) -> Iterator[str]:
    issued, due = (parse_at(name, parse_date, book.value(name)) for name in ("견적일", "납기"))
    lead_days = max((line.product.lead_days for line in read_lines(book, policy)), default=0)
    if due < (earliest := policy.add_business_days(issued, lead_days)):
        yield (
            f"납기 {show_date(due)}은 너무 이릅니다. "
            f"준비에 영업일 {lead_days}일이 걸려 가장 빠른 납기는 {show_date(earliest)}입니다."
        )
    elif not policy.is_business_day(due):
        following = policy.add_business_days(due, 1)
        yield f"납기 {show_date(due)}은 쉬는 날입니다. 다음 영업일은 {show_date(following)}입니다."


def check_validity(book: Workbook, _policy: Policy) -> Iterator[str]:
    if not book.value("유효기간"):
        yield "유효기간 칸이 비어 있습니다."
        return
    issued, until = (parse_at(name, parse_date, book.value(name)) for name in ("견적일", "유효기간"))
    if until < issued:
        yield f"유효기간 {show_date(until)}이 견적일 {show_date(issued)}보다 앞섭니다."


def validate(path: Path) -> list[str]:
    """고칠 것을 한꺼번에 돌려준다. 읽지 못해서 확인하지 못한 것도 통과가 아니다."""
    try:
        book, policy = Workbook(path), load_policy()
    except InputError as error:
        return [str(error)]
    complaints: list[str] = []
    for check in (check_parties, check_items, check_totals, check_cap, check_due, check_validity):
        try:
            complaints.extend(check(book, policy))
        except InputError as error:
            complaints.append(str(error))
    return list(dict.fromkeys(complaints))  # 읽지 못한 칸 하나에 여러 검사가 걸린다.


def report(path: Path, complaints: list[str]) -> str:
    return "\n- ".join([f"검증 실패: {path.name}", *complaints])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("quote", type=Path, help="검증할 xlsx 파일")
    path = parser.parse_args().quote
    if complaints := validate(path):
        print(report(path, complaints), file=sys.stderr)
        return 1
    print(f"검증 통과: {path.name}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
