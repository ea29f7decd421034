"""Stop 훅. 검증을 통과하지 못한 견적서가 있으면 2로 끝나 모델에게 돌려보낸다.

`stop_hook_active`는 보지 않는다. 두 번째에 놓아주면 고치지 않고도 끝낼 수 있기 때문이다.
고칠 수 없을 때는 초안을 버리면 되므로 모델이 갇히지는 않는다.
"""

# ruff: noqa: T201
from __future__ import annotations

import json
import sys
import traceback
from pathlib import Path

from delivery import DRAFT, take_pending
from validate_quote import report, validate

HOLD = 2
NEXT_STEP = (
    "아직 견적서를 전달할 수 없습니다. request.json을 고쳐 build_quote.py를 다시 실행하세요. "
    "사용자에게 물어봐야 한다면 build_quote.py --discard로 초안을 버린 뒤에 물어보세요."
)


def objections(folder: Path) -> list[str]:
    draft, found = folder / DRAFT, []
    if draft.exists():
        found.append(report(draft, validate(draft) or ["지금은 기준에 맞지만 아직 초안입니다."]))
    for final in take_pending(folder):
        if complaints := validate(final):
            final.replace(draft)
            found.append(report(final, [*complaints, f"만든 뒤에 파일이나 기준이 바뀌어 {DRAFT}로 되돌렸습니다."]))
    return found


def main() -> int:
    folder = Path(json.loads(sys.stdin.buffer.read())["cwd"])
    try:
        found = objections(folder)
    except Exception:  # 그대로 죽으면 1로 끝나고, 클라이언트는 1을 통과로 여긴다.
        found = [f"검증하다가 오류가 났습니다.\n{traceback.format_exc()}"]
    if found:
        print(*found, NEXT_STEP, sep="\n", file=sys.stderr)
    return HOLD if found else 0


if __name__ == "__main__":
    sys.exit(main())
