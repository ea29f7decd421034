"""Carries out a stored plan, or what is left of it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from skillyard.agents.pool import AgentPool
from skillyard.flows.calls import Run
from skillyard.flows.commands import Guard
from skillyard.flows.interpreter import Interpreter
from skillyard.flows.journal import Decision, Event, Journal, Opened
from skillyard.flows.plan import Plan
from skillyard.flows.workshop import Workshop
from skillyard.jobs.options import Pace
from skillyard.model.extras import agent_extra


@dataclass(frozen=True)
class Execution:
    plan: Plan
    pace: Pace
    env: Mapping[str, str]
    watcher: Callable[[Event], None]
    say: Callable[[str], None]

    async def advance(self, decisions: Sequence[Decision] = ()) -> bool:
        """As far as the flow can go. The journal says where that is."""
        with agent_extra():
            from skillyard.jobs.runner import open_jobs  # DBOS takes half a second to import

        plan, pace = self.plan, self.pace
        async with AgentPool(self.env) as agents:
            with closing(Workshop(self.env, agents)) as workshop:
                async with open_jobs(plan.folder, plan.id, workshop.handlers, pace, self.say) as jobs:
                    journal = Journal(plan.folder, self.watcher)
                    journal.add(Opened())
                    for decision in decisions:
                        journal.add(decision, sync=True)
                    run = Run(plan, jobs, journal, Guard(plan), pace.concurrency, pace.max_tokens)
                    journal.add(await Interpreter(run).finish())
        return True
