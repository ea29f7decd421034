"""Whether a skill fires when it should, among its rivals."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from skillyard.evals.arena import Arena
from skillyard.evals.batch import Batch, caveats, too_many, transcript_of, unscored_reasons
from skillyard.evals.plans import CONTROL_TRIES, TriggerPlan, TunePlan
from skillyard.evals.queries import Query
from skillyard.evals.results import EvalResult, QueryResult, TriggerResult
from skillyard.evals.stats import Estimate, pooled, precision, proportion
from skillyard.evals.trials import Observation, Trial
from skillyard.runtime.catalog import Catalog
from skillyard.runtime.transcript import Outcome


@dataclass
class Probe:
    """Queries put to one agent, with one version of the skill."""

    plan: TriggerPlan | TunePlan
    batch: Batch
    agent: str
    arena: Arena
    prefix: str

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(entry.name for entry in Catalog(self.arena.library()).offered)

    async def control(self) -> str | None:
        """Why a request that names the skill does not activate it: empty if it does, and None without an answer.

        Until this passes, a rate of zero could be the harness's fault.
        """
        prompt = f"Use the `{self.arena.name}` skill now. It is for this: {self.arena.entry().description}"
        for number in range(1, CONTROL_TRIES + 1):
            if not (seen := list((await self._run({f"control-{number}": prompt})).values())):
                return None
            if self._fired(seen[0]):
                return ""
        return seen[0].unscored or f"asked by name {CONTROL_TRIES} times, the model never activated it"

    async def measure(self, queries: Sequence[Query]) -> TriggerResult:
        # Run by run, so that an eval which stops early has seen every query.
        prompts = {
            f"query-{index}-{run}": each.query
            for run in range(1, self.plan.runs + 1)
            for index, each in enumerate(queries, 1)
        }
        seen = await self._run(prompts)
        by_query: dict[str, list[Observation]] = {each.query: [] for each in queries}
        for key, each in seen.items():
            by_query[prompts[key]].append(each)
        results = [self._result(each, by_query[each.query]) for each in queries]
        wanted, unwanted = (
            [(each.triggers, each.runs) for each in results if each.should_trigger is label] for label in (True, False)
        )
        return TriggerResult(
            agent=self.agent,
            control_passed=True,
            queries=tuple(results),
            recall=pooled(wanted),
            precision=precision(wanted, unwanted),
            false_trigger_rate=pooled(unwanted),
            unscored=unscored_reasons(seen.values()),
            listed=next((each.listed for each in seen.values() if not each.unscored), None),
            caveats=(
                *caveats(seen.values(), (name for name in self.names if ":" not in name)),
                *_bias(self.arena.name, seen.values()),
            ),
        )

    async def _run(self, prompts: Mapping[str, str]) -> dict[str, Observation]:
        trials = {
            (job_id := f"{self.prefix}-{key}"): Trial(
                agent=self.agent,
                arena=self.arena,
                names=self.names,
                conditions=self.plan.conditions,
                prompt=prompt,
                transcript=transcript_of(self.plan.folder, job_id),
            )
            for key, prompt in prompts.items()
        }
        return {key.removeprefix(f"{self.prefix}-"): each for key, each in (await self.batch.run(trials)).items()}

    def _fired(self, seen: Observation) -> bool:
        return not seen.unscored and self.arena.name in seen.activated

    def _result(self, query: Query, seen: Sequence[Observation]) -> QueryResult:
        scored = [each for each in seen if not each.unscored]
        rate = proportion(triggers := sum(map(self._fired, scored)), len(scored))
        winners = Counter(each.activated[0] for each in scored if each.activated and not self._fired(each))
        return QueryResult(
            query=query.query,
            should_trigger=query.should_trigger,
            triggers=triggers,
            runs=len(scored),
            unscored=len(seen) - len(scored),
            rate=rate,
            passed=(rate.value >= self.plan.threshold) is query.should_trigger if rate else None,
            winners=dict(winners.most_common()),
        )


def _bias(name: str, seen: Iterable[Observation]) -> list[str]:
    """An activation ends a run, so those that go on until they are stopped are mostly misses."""
    if any(each.unscored and each.outcome is not Outcome.ERROR and name not in each.activated for each in seen):
        return ["Some runs are unscored in which the skill had not fired, so the rates may be too high."]
    return []


def problems_of(found: TriggerResult) -> list[str]:
    unscored, scored = sum(found.unscored.values()), sum(each.runs for each in found.queries)
    if problems := too_many(unscored, unscored + scored, "runs"):
        return problems
    empty = sum(each.unscored > 0 and not each.runs for each in found.queries)
    return [f"{empty} of the queries have no scored run"] if empty else []


async def evaluate_triggers(plan: TriggerPlan, batch: Batch, result: EvalResult) -> None:
    for number, agent in enumerate(plan.agents, 1):
        probe = Probe(plan, batch, agent, plan.arena, f"agent-{number}")
        if (fault := await probe.control()) != "":
            result.triggers.append(TriggerResult(agent=agent, control_passed=False))
            result.problems += [f"{agent}: the positive control failed, so no query was run: {fault}"] * bool(fault)
            continue
        result.triggers.append(found := await probe.measure(plan.queries))
        result.problems += [f"{agent}: {each}" for each in problems_of(found)]
        result.failures += [f"{agent}: {each}" for each in _failures(plan, found)]


def _failures(plan: TriggerPlan, found: TriggerResult) -> list[str]:
    if plan.min_recall is None and plan.min_precision is None:
        wrong = sum(each.passed is False for each in found.queries)
        return [f"{wrong} of {len(found.queries)} queries are on the wrong side of {plan.threshold:.0%}"] * bool(wrong)
    return [*under("recall", found.recall, plan.min_recall), *under("precision", found.precision, plan.min_precision)]


def under(what: str, estimate: Estimate | None, least: float | None, unit: str = "%") -> list[str]:
    """A figure that could not be measured does not pass its gate."""
    if least is None or (estimate and estimate.value >= least - 1e-9):
        return []
    # Rounded down, or 89.96% would be said to fall short of 90%.
    value = f"{math.floor(estimate.value * 1000 + 1e-9) / 10:g}{unit}" if estimate else "unknown"
    return [f"{what} is {value}, and must be at least {least * 100:g}{unit}"]
