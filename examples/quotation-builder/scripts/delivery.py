"""초안과 완성본의 파일 이름을 관리한다. 완성본의 이름은 검증을 통과한 파일만 가진다."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import date
from itertools import count
from pathlib import Path

DRAFT = "초안_발송금지.xlsx"
# Stop 훅이 다시 볼 완성본의 목록. 폴더를 통째로 검증하면 옛 단가로 만든 지난 견적서까지 걸린다.
PENDING = ".quote-pending"


def release(draft: Path, customer: str, issued: date) -> Path:
    """이미 보냈을지 모르는 견적서를 덮어쓰지 않도록, 내용이 다르면 이름 뒤에 번호를 붙인다."""
    safe_name = "_".join(re.findall(r"\w+", customer))[:40]
    stem = f"견적서_{safe_name}_{issued:%Y%m%d}"
    candidates = (draft.with_name(f"{stem}.xlsx" if n == 1 else f"{stem}_{n}.xlsx") for n in count(1))
    final = next(path for path in candidates if not path.exists() or path.read_bytes() == draft.read_bytes())
    with draft.with_name(PENDING).open("a", encoding="utf-8") as pending:
        pending.write(f"{final.name}\n")
    draft.replace(final)
    return final


def take_pending(folder: Path) -> Iterator[Path]:
    """지난번에 부른 뒤로 만든 완성본. 검증하다 죽으면 다음에 다시 보도록 목록은 끝에 지운다."""
    pending = folder / PENDING
    if not pending.exists():
        return
    names = pending.read_text(encoding="utf-8").splitlines()
    yield from sorted(path for path in folder.glob("*.xlsx") if path.name in names)
    pending.unlink()
