"""Spreads independent pieces of work over the machine's cores."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

_T = TypeVar("_T")
_SMALLEST_SHARE = 60  # starting a process costs about as much as this much work
_inherited: list[Callable[[int], Any]] = []


def spread(task: Callable[[int], _T], sizes: Sequence[int], processes: int) -> list[_T]:
    """`task(index)` for each index of `sizes`, in order. Forked workers inherit the task; results are copied."""
    processes = min(processes, len(sizes), sum(sizes) // _SMALLEST_SHARE)
    if processes < 2 or sys.platform != "linux":  # elsewhere, forking is unsafe or absent
        return [task(index) for index in range(len(sizes))]
    from concurrent.futures import ProcessPoolExecutor  # 25 ms, which a small tree should not pay
    from multiprocessing import get_context

    _inherited[:] = [task]
    largest_first = sorted(range(len(sizes)), key=lambda index: -sizes[index])
    with ProcessPoolExecutor(processes, mp_context=get_context("fork")) as pool:
        results = dict(zip(largest_first, pool.map(_run, largest_first), strict=True))
    return [results[index] for index in range(len(sizes))]


def _run(index: int) -> Any:
    return _inherited[0](index)
