"""A team's jobs: one waking of a member, or one question to a model. This is all that a worker does."""

from __future__ import annotations

import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec import Struct

from skillyard.agents.changes import Change, Changes, Scope
from skillyard.agents.copies import Copies
from skillyard.agents.pool import AgentPool, is_client
from skillyard.agents.protocol import Task, Toolkit
from skillyard.agents.recordings import is_recorded_run
from skillyard.jobs.stored import Handler, handler
from skillyard.model.errors import SkillyardError
from skillyard.runtime.limits import Limits
from skillyard.runtime.sandbox import find_sandbox
from skillyard.runtime.transcript import End, Outcome
from skillyard.teams.memory import PAGES, Memory, Page
from skillyard.teams.plans import Plan
from skillyard.teams.roster import READING, Card
from skillyard.teams.scopes import scope_of
from skillyard.teams.tools import Desk, Message, sent, tools_at

_RECALLED = 6000
"""Characters from the end of each page of memory."""
_REVIEW_TURNS = 20


class Question(Struct, frozen=True, kw_only=True):
    plan: Plan
    job: str
    prompt: str
    draft: Changes | None = None
    """With it, the model may read the project as the team has changed it."""
    tokens: int


class Waking(Struct, frozen=True, kw_only=True):
    plan: Plan
    card: Card
    desk: Desk
    briefing: str
    inbox: tuple[Message, ...]
    draft: Changes
    tokens: int


class Shift(Struct, frozen=True, kw_only=True):
    """What came of a waking."""

    outcome: Outcome
    detail: str = ""
    answer: str = ""
    tokens: int = 0
    messages: tuple[Message, ...] = ()
    has_noted: bool = False
    changed: dict[str, Change | None] = {}
    """By path. None for a file that is again as the project has it."""
    refused: tuple[str, ...] = ()


class Office:
    def __init__(self, env: Mapping[str, str], agents: AgentPool) -> None:
        self._env, self._agents, self._copies = env, agents, Copies()

    @property
    def handlers(self) -> dict[str, Handler]:
        return {"team-waking": handler(Waking, self.wake), "team-question": handler(Question, self.answer)}

    def close(self) -> None:
        self._copies.close()

    async def rehearse(self, plan: Plan) -> None:
        """A project that is too large to copy is refused before anything is spent. The first member gets this copy."""
        async with self._copies.lend(plan.project):
            pass

    async def answer(self, question: Question) -> Shift:
        """A model that cannot be reached stops the command, so that a resumed run asks again."""
        plan = question.plan
        if question.draft is None:
            answer = await self._agents.answer(plan.agent, question.prompt)
            return Shift(outcome=Outcome.FINISHED, answer=answer.text, tokens=answer.tokens)
        async with self._copies.lend(plan.project) as copy:
            copy.lay_over(question.draft)
            limits = Limits(turns=_REVIEW_TURNS, tokens=question.tokens, seconds=plan.timeout)
            transcript = _fresh_transcript(plan, question.job)
            task = Task(prompt=question.prompt, work=copy.folder, transcript=transcript, tools=READING, limits=limits)
            end = (await self._agents.get(plan.agent, plan.sandbox).run(task)).end
        if end.outcome is Outcome.ERROR:
            raise SkillyardError(f"{plan.agent} gave no answer: {end.detail}")
        return _shift(end)

    async def wake(self, waking: Waking) -> Shift:
        plan, card, desk = waking.plan, waking.card, waking.desk
        tools = card.granted_tools(plan.allow)
        if "Bash" in tools and not is_client(plan.agent):
            find_sandbox(plan.sandbox, self._env)  # its lack must not pass for the member's own failure
        async with self._copies.lend(plan.project) as copy:
            copy.lay_over(waking.draft)
            with _seated(plan, desk) as desk_file:
                # -P: a client starts the server in the work folder, where the member may have put a module.
                server = (sys.executable, "-P", "-X", "utf8", "-m", "skillyard.teams.server", str(desk_file))
                task = Task(
                    prompt=_prompt(waking),
                    work=copy.folder,
                    transcript=_fresh_transcript(plan, desk.job),
                    allow=card.grants(plan.allow),
                    writable=bool(card.writes),
                    toolkit=Toolkit(name="team", tools=tools_at(desk_file), command=server),
                    tools=tuple(tools),
                    limits=Limits(turns=card.max_turns, tokens=waking.tokens, seconds=plan.timeout),
                )
                end = (await self._agents.get(plan.agent, plan.sandbox).run(task)).end
                messages = tuple(sent(desk_file))
            if end.outcome is Outcome.ERROR:
                desk.memory.retract(desk.job)  # it is woken again, and would write the same
                return msgspec.structs.replace(_shift(end), tokens=end.usage.total + await self._probe(plan))
            # All of it, since only a comparison with the draft tells this member's changes from the others'.
            found = await copy.collect(Scope(write=("*",)), plan.store)
        changed, refused = _own_changes(waking, found)
        noted = desk.memory.has_entry_of(desk.job)
        return msgspec.structs.replace(
            _shift(end), messages=messages, has_noted=noted, changed=changed, refused=refused
        )

    async def _probe(self, plan: Plan) -> int:
        """The tokens that it took. An outage or a spent quota is no member's crash, and must not cost a round."""
        if is_recorded_run(plan.agent):
            return 0
        try:
            return (await self._agents.answer(plan.agent, "Reply with OK.")).tokens
        except SkillyardError as error:
            raise SkillyardError(f"{error}\nOnce {plan.agent} answers again: {plan.resume_command}") from None


def _shift(end: End) -> Shift:
    return Shift(outcome=end.outcome, detail=end.detail, answer=end.answer, tokens=end.usage.total)


def _fresh_transcript(plan: Plan, job: str) -> Path:
    (path := plan.folder / "transcripts" / f"{job}.jsonl").unlink(missing_ok=True)
    return path


@contextmanager
def _seated(plan: Plan, desk: Desk) -> Iterator[Path]:
    """The desk's file. An interrupted attempt loses its own desk first, and then what it wrote."""
    attempts = plan.folder / "desks" / desk.job
    shutil.rmtree(attempts, ignore_errors=True)
    desk.memory.retract(desk.job)
    attempts.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=attempts, ignore_cleanup_errors=True) as attempt:
        (file := Path(attempt, "desk.json")).write_bytes(msgspec.json.encode(desk))
        yield file


def _own_changes(waking: Waking, found: Changes) -> tuple[dict[str, Change | None], tuple[str, ...]]:
    before, after = ({change.path: change for change in each.files} for each in (waking.draft, found))
    scope, changed, refused = scope_of(waking.card.writes), dict[str, Change | None](), list(map(str, found.refused))
    for path in sorted((before.keys() | after.keys()) - {each.path for each in found.refused}):
        if before.get(path) == after.get(path):
            continue
        if objection := scope.objection(path):
            refused.append(f"{path} {objection}")
        else:
            changed[path] = after.get(path)
    return changed, tuple(refused)


def _prompt(waking: Waking) -> str:
    pages = [f"# Memory: {page}\n\n{text}" for page in PAGES if (text := _recalled(waking.desk.memory, page))]
    mail = [f"From {message.sender}:\n{message.text}" for message in waking.inbox]
    return "\n\n".join([waking.briefing, *pages, "# Your inbox", *mail])


def _recalled(memory: Memory, page: Page) -> str:
    text = memory.read(page)
    return text if len(text) <= _RECALLED else f"[ReadMemory has the beginning.]\n{text[-_RECALLED:]}"
