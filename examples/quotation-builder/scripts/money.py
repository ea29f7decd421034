"""원 단위 계산과 한글 금액."""

from decimal import ROUND_DOWN, Decimal

VAT_PERCENT = Decimal(10)
MAX_WON = 10**12 - 1  # 양식의 금액 칸은 12자리까지 들어간다.


def percent_of(won: int, percent: Decimal) -> int:
    """원 미만은 버린다. 반올림하면 할인액이 상한을 넘을 수 있다."""
    return int((won * percent / 100).to_integral_value(ROUND_DOWN))


def in_words(won: int) -> str:
    """앞에 글자를 덧붙여 고치지 못하도록 관례대로 '일백', '일십'의 '일'도 적는다."""
    words = ""
    for group_unit in ("", "만", "억"):
        won, group = divmod(won, 10_000)
        digits = [(group // 10**place % 10, unit) for place, unit in enumerate(("", "십", "백", "천"))]
        if group:
            spoken = "".join("영일이삼사오육칠팔구"[digit] + unit for digit, unit in reversed(digits) if digit)
            words = spoken + group_unit + words
    return f"일금 {words or '영'}원정"
