"""references/의 단가표, 할인 상한, 공휴일. 견적서를 만들 때와 검증할 때 같은 기준을 쓴다."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

from parsing import InputError, parse_code, parse_date, parse_days, parse_percent, parse_text, parse_won, read_table

REFERENCES = Path(__file__).resolve().parent.parent / "references"


@dataclass(frozen=True)
class Product:
    code: str
    name: str
    spec: str
    unit: str
    price: int
    lead_days: int


@dataclass(frozen=True)
class Policy:
    products: dict[str, Product]
    caps: dict[int, Decimal]  # 구간이 시작하는 금액과 그 구간의 상한(%)
    holidays: frozenset[date]

    def product(self, code: str) -> Product:
        if found := self.products.get(parse_code(code)):
            return found
        raise InputError(f"{code!r}: 단가표(price-list.csv)에 없는 품목코드입니다.")

    def cap(self, subtotal: int) -> Decimal:
        reached = [start for start in self.caps if start <= subtotal]
        return self.caps[max(reached)] if reached else Decimal(0)

    def is_business_day(self, day: date) -> bool:
        # 회사 휴무일 하나만 미리 적어 둔 해를 다 적힌 해로 여기지 않도록 첫 공휴일과 끝 공휴일을 본다.
        if not {date(day.year, 1, 1), date(day.year, 12, 25)} <= self.holidays:
            raise InputError(
                f"holidays.csv에 {day.year}년 공휴일이 다 적혀 있지 않아 영업일을 셀 수 없습니다. "
                "1월 1일부터 12월 25일까지 한 해 치를 넣어 주세요."
            )
        return day.weekday() < 5 and day not in self.holidays

    def add_business_days(self, day: date, count: int) -> date:
        """`day` 다음 날부터 센다. `count`가 0이고 `day`가 쉬는 날이면 다음 영업일이다."""
        while count > 0 or not self.is_business_day(day):
            day += timedelta(days=1)
            if self.is_business_day(day):
                count -= 1
        return day


def load_policy() -> Policy:
    products = read_table(
        REFERENCES / "price-list.csv",
        {
            "품목코드": parse_code,
            "품명": parse_text,
            "규격": parse_text,
            "단위": parse_text,
            "단가": parse_won,
            "준비기간": parse_days,
        },
    )
    caps = read_table(REFERENCES / "discount-caps.csv", {"기준금액": parse_won, "할인상한": parse_percent})
    # 두 공휴일이 한 날에 겹치기도 한다.
    holidays = read_table(REFERENCES / "holidays.csv", {"날짜": parse_date}, unique=False)
    return Policy({row[0]: Product(*row) for row in products}, dict(caps), frozenset(row[0] for row in holidays))
