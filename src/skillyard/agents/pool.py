"""Agents by name, each connected once."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from skillyard.agents.builtin import BuiltInAgent
from skillyard.agents.installed import CLIENT_AGENTS, connect_client
from skillyard.agents.protocol import Agent, Task
from skillyard.agents.recordings import Recordings, is_recorded_run
from skillyard.agents.staging import empty_work
from skillyard.model.errors import SkillyardError
from skillyard.runtime.limits import Limits
from skillyard.runtime.sandbox import SandboxOptions
from skillyard.runtime.transcript import Outcome

_ANSWER_LIMITS = Limits(turns=3, seconds=600)
_CONFINED = SandboxOptions()


class Answer(Struct, frozen=True):
    text: str
    tokens: int


def is_client(name: str) -> bool:
    return name.partition(":")[0] in CLIENT_AGENTS


class AgentPool:
    """A name is a value of `--model` or of `--agent`."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._agents: dict[tuple[str, SandboxOptions], Agent] = {}

    def get(self, name: str, sandbox: SandboxOptions = _CONFINED) -> Agent:
        if (name, sandbox) not in self._agents:
            ours = Recordings if is_recorded_run(name) else BuiltInAgent
            agent = connect_client(name, self._env) if is_client(name) else ours(name, self._env, sandbox)
            self._agents[name, sandbox] = agent
        return self._agents[name, sandbox]

    async def answer(self, name: str, prompt: str) -> Answer:
        """To a prompt that needs no skill and no file."""
        if isinstance(agent := self.get(name), BuiltInAgent):
            reply = await agent.answer(prompt)
            return Answer(reply.text, reply.usage.total)
        with empty_work() as work:
            task = Task(prompt=prompt, work=work, transcript=work.with_name("run.jsonl"), limits=_ANSWER_LIMITS)
            end = (await agent.run(task)).end
        if end.outcome is not Outcome.FINISHED:
            raise SkillyardError(f"{name} gave no answer ({end.outcome}) {end.detail}".strip())
        return Answer(end.answer, end.usage.total)

    async def __aenter__(self) -> AgentPool:
        return self

    async def __aexit__(self, *_: object) -> None:
        for agent in self._agents.values():
            await agent.close()
