"""request.json으로 견적서를 만든다. 검증을 통과하지 못하면 초안으로 남기고 1로 끝난다."""

# ruff: noqa: T201
from __future__ import annotations

import argparse
import sys
from decimal import Decimal
from pathlib import Path

from delivery import DRAFT, release
from money import MAX_WON, VAT_PERCENT, in_words, percent_of
from parsing import InputError, show_date, show_percent
from policy import load_policy
from request import Request, read_request
from validate_quote import read_discount, read_lines, read_won, report, validate
from workbook import Workbook

TEMPLATE = Path(__file__).resolve().parent.parent / "assets" / "template.xlsx"


def cells(request: Request) -> dict[str, list[str | int | Decimal]]:
    """양식에 정의된 이름마다 채울 값."""
    items = request.items
    subtotal = sum(item.amount for item in items)
    discount = percent_of(subtotal, request.discount)
    supply = subtotal - discount
    vat = percent_of(supply, VAT_PERCENT)
    total = supply + vat
    if max(subtotal, total) > MAX_WON:
        raise InputError("금액이 1조 원 이상이라 양식에 들어가지 않습니다. 수량을 확인해 주세요.")
    return {
        "고객명": [request.customer],
        "담당자": [request.contact],
        "건명": [request.title],
        "견적일": [show_date(request.issue_date)],
        "납기": [show_date(request.due)],
        "유효기간": [show_date(request.valid_until)],
        "품목코드": [item.product.code for item in items],
        "품명": [item.product.name for item in items],
        "규격": [item.product.spec for item in items],
        "단위": [item.product.unit for item in items],
        "수량": [item.quantity for item in items],
        "단가": [item.product.price for item in items],
        "금액": [item.amount for item in items],
        "품목합계": [subtotal],
        "할인율": [request.discount / 100],
        "할인액": [discount],
        "공급가액": [supply],
        "부가세": [vat],
        "합계": [total],
        "견적금액": [total],
        "한글금액": [in_words(total)],
        "비고": [request.note],
    }


def build(request_path: Path) -> int:
    policy = load_policy()
    request = read_request(request_path, policy)
    draft = Path(DRAFT)
    Workbook(TEMPLATE).save_filled(draft, cells(request))
    if complaints := validate(draft):
        print(report(draft, complaints), file=sys.stderr)
        return 1
    # 모델이 사용자에게 전할 숫자이므로 완성된 파일에서 읽는다.
    book = Workbook(release(draft, request.customer, request.issue_date))
    print(f"검증 통과: {book.path}")
    for line in read_lines(book, policy):
        product = line.product
        print(
            f"- {product.name} {product.spec}: {line.quantity:,}{product.unit} × {line.price:,}원 = {line.amount:,}원"
        )
    print(f"할인율: {show_percent(read_discount(book))}")
    for name in ("품목합계", "할인액", "공급가액", "부가세", "합계"):
        print(f"{name}: {read_won(book, name):,}원")
    for name in ("견적일", "납기", "유효기간"):
        print(f"{name}: {book.value(name)}")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("request", nargs="?", type=Path, help="요청을 적은 JSON 파일")
    action.add_argument("--discard", action="store_true", help="초안을 버린다. 완성본은 그대로 둔다")
    args = parser.parse_args()
    try:
        if not args.discard:
            return build(args.request)
        Path(DRAFT).unlink(missing_ok=True)
    except InputError as error:
        print(f"견적서를 만들지 못했습니다. {error}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"파일을 쓸 수 없습니다. 엑셀에서 열어 두었다면 닫아 주세요({error}).", file=sys.stderr)
        return 1
    print("초안을 버렸습니다.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
