"""An eval's runs as durable jobs, within its budget of tokens."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from skillyard.agents.pool import Answer
from skillyard.evals.trials import Observation, Question, Trial
from skillyard.jobs.stored import from_json, to_json
from skillyard.runtime.messages import Json

if TYPE_CHECKING:
    from skillyard.jobs.runner import Jobs

_MOST_UNSCORED = 0.2


class Progress(Protocol):
    def expect(self, runs: int) -> None:
        """This many more are about to be asked for."""

    def advance(self) -> None: ...


class Batch:
    def __init__(self, jobs: Jobs, earlier: Mapping[str, Json], max_tokens: int | None, progress: Progress) -> None:
        self._jobs, self._max_tokens, self._progress = jobs, max_tokens, progress
        self._counted = set(earlier)
        self.tokens = sum(map(_cost, earlier.values()))
        self.runs = 0
        self.is_cut_short = False

    async def run(self, trials: Mapping[str, Trial]) -> dict[str, Observation]:
        """By id, without those that the budget left out."""
        self._progress.expect(len(trials))

        async def observe(job_id: str, trial: Trial) -> Json | None:
            if (result := await self._job(job_id, "trial", trial)) is not None:
                self.runs += 1
                self._progress.advance()
            return result

        results = await asyncio.gather(*(observe(*each) for each in trials.items()))
        return {job_id: from_json(each, Observation) for job_id, each in zip(trials, results, strict=True) if each}

    async def ask(self, job_id: str, question: Question) -> str | None:
        result = await self._job(job_id, "question", question)
        return None if result is None else from_json(result, Answer).text

    async def _job(self, job_id: str, kind: str, payload: object) -> Json | None:
        result = await self._jobs.run(job_id, kind, to_json(payload), self._has_tokens)
        self.is_cut_short |= result is None
        if result is not None and job_id not in self._counted:
            self._counted.add(job_id)
            self.tokens += _cost(result)
        return result

    def _has_tokens(self) -> bool:
        return self._max_tokens is None or self.tokens < self._max_tokens


def _cost(result: Json) -> int:
    return int(result.get("tokens", 0) + result.get("judge_tokens", 0))


def transcript_of(folder: Path, job_id: str) -> Path:
    return folder / "runs" / f"{job_id}.jsonl"


def unscored_reasons(seen: Iterable[Observation]) -> dict[str, int]:
    """The commonest first."""
    return dict(Counter(each.unscored for each in seen if each.unscored).most_common())


def too_many(unscored: int, total: int, what: str) -> list[str]:
    """A problem, if what is left cannot stand for the whole."""
    return [f"{unscored} of {total} {what} are unscored"] if unscored > _MOST_UNSCORED * total else []


def caveats(seen: Iterable[Observation], names: Iterable[str]) -> list[str]:
    """What the agent brought along, hid, or could not tell."""
    seen = list(seen)
    found = [caveat for each in seen for caveat in each.caveats]
    listings = [each.listed for each in seen if not each.unscored]
    if None in listings:
        found.append("It cannot say which skills the model saw, so the runs are not checked against the plan.")
    if missing := sorted({name for listed in set(listings) if listed is not None for name in {*names} - {*listed}}):
        found.append(f"It does not list these rivals: {', '.join(missing)}.")
    return list(dict.fromkeys(found))
