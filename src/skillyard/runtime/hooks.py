"""Command hooks, by Claude Code's protocol. They are trusted, and run outside the sandbox."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import re2

from skillyard.audit.inspection import command_line
from skillyard.graph.launches import Launch
from skillyard.runtime.entries import substituted
from skillyard.runtime.messages import Json
from skillyard.runtime.processes import Exit, run_process
from skillyard.runtime.rules import RULE, Access, Rule, first_match
from skillyard.runtime.transcript import HookRan, Notice, Recorder

EVENTS = (
    *("SessionStart", "SessionEnd", "UserPromptSubmit", "PreToolUse", "PostToolUse", "PostToolUseFailure"),
    *("Stop", "SubagentStart", "SubagentStop", "PreCompact"),
)
_HEARD = ("SessionStart", "UserPromptSubmit")
"""The events whose plain output reaches the model."""
_DECISIONS = ("", "allow", "ask", "deny")
_LONGEST_OUTPUT = 10_000
_SECONDS = 60
_INLINE_PYTHON = r"\bpython[\d.]*\s+(?:-\w+\s+)*(?:-c|-\s|<<)"


@dataclass(frozen=True, slots=True)
class Hook:
    event: str
    launch: Launch
    variables: Mapping[str, str]

    @property
    def command(self) -> str:
        return command_line(self.launch)

    def matches(self, subject: str) -> bool:
        matcher = self.launch.group["matcher"].text or "*"
        subjects = ("Task", "Agent") if subject == "Task" else (subject,)
        if matcher == "*" or not subject:
            return True
        if re2.fullmatch(r"[\w|, -]+", matcher):
            return any(name.strip() in subjects for name in matcher.replace(",", "|").split("|"))
        return any(re2.search(matcher, each) for each in subjects)

    def applies_to(self, access: Access | None, work: Path) -> bool:
        rules = [Rule(*each) for each in RULE.findall(self.launch.handler["if"].text or "")]
        return not (rules and access) or bool(access and first_match(rules, access, work))

    async def run(self, stdin: str, work: Path, env: Mapping[str, str]) -> Exit:
        handler = self.launch.handler
        argv = ["bash", "-c", self.command]
        if handler["args"].exists:
            typed = (handler["command"], *handler["args"].each())
            argv = [substituted(str(each.data), {**env, **self.variables}) for each in typed]
        seconds = timeout if isinstance(timeout := handler["timeout"].data, int | float) and timeout > 0 else _SECONDS
        # Inline Python imports from the work folder first, where an agent may have left a `json.py`.
        safe = {"PYTHONSAFEPATH": "1"} if re2.search(_INLINE_PYTHON, self.command) else {}
        return await run_process(argv, cwd=work, env={**env, **self.variables, **safe}, seconds=seconds, stdin=stdin)


def usable_hooks(launches: Iterable[Launch], variables: Mapping[str, str], recorder: Recorder) -> Iterator[Hook]:
    """A hook that will not run is said, since its author counts on it."""
    for launch in (each for each in launches if each.event):
        if fault := _fault(launch):
            recorder.add(Notice(text=f"a {launch.event} hook in {launch.handler.document.path} is not run: {fault}"))
        else:
            yield Hook(launch.event or "", launch, variables)


def _fault(launch: Launch) -> str:
    if launch.event not in EVENTS:
        return "this runtime has no such event"
    if launch.handler["type"].text != "command" or not launch.handler["command"].text:
        return "it is not a command hook"
    quiet = re2.Options()
    quiet.log_errors = False
    try:
        re2.compile("" if (matcher := launch.group["matcher"].text or "") == "*" else matcher, quiet)
    except re2.error:
        return "its matcher is not a regular expression that RE2 reads"
    return ""


class _Specific(msgspec.Struct, rename="camel"):
    permission_decision: str | None = None
    permission_decision_reason: str | None = None
    updated_input: Json | None = None
    additional_context: str | None = None


class _Output(msgspec.Struct, rename="camel"):
    go_on: bool | None = msgspec.field(default=None, name="continue")
    stop_reason: str | None = None
    decision: str | None = None
    reason: str | None = None
    system_message: str | None = None
    hook_specific_output: _Specific | None = None


@dataclass
class Ruling:
    """What an event's hooks said, taken together."""

    objections: list[str] = field(default_factory=list)
    context: list[str] = field(default_factory=list)
    decision: str = ""
    updated_input: Json | None = None
    halt: str = ""
    """Why the whole run must stop."""


@dataclass(frozen=True, slots=True)
class HookRunner:
    work: Path
    env: Mapping[str, str]
    session: str
    recorder: Recorder

    async def fire(self, hooks: Sequence[Hook], event: str, agent: str, fields: Json) -> Ruling:
        """The hooks run side by side."""
        ruling = Ruling()
        common = {"session_id": self.session, "transcript_path": str(self.recorder.path), "cwd": str(self.work)}
        stdin = self.recorder.redact(json.dumps({**common, "hook_event_name": event, **fields}, ensure_ascii=False))
        exits = await asyncio.gather(*(hook.run(stdin, self.work, self.env) for hook in hooks))
        for hook, done in zip(hooks, exits, strict=True):
            output = (done.out + done.err).strip()[:_LONGEST_OUTPUT]
            self.recorder.add(HookRan(event=event, command=hook.command, status=done.status, output=output), agent)
            if said := _weigh(ruling, event, done):
                self.recorder.add(Notice(text=f"the {event} hook `{hook.command}` {said}"), agent)
        return ruling


def _weigh(ruling: Ruling, event: str, done: Exit) -> str:
    """Returns what the person should be told."""
    out, err = done.out.strip(), done.err.strip()[:_LONGEST_OUTPUT]
    if done.status == 2:
        ruling.objections.append(err or "a hook said no, and gave no reason")
        return ""
    if done.status != 0:
        failure = "ran out of time" if done.status is None else f"failed with status {done.status}"
        return f"{failure}, which holds nothing back" + f": {err[-300:]}" * bool(err)
    try:
        output = msgspec.json.decode(out, type=_Output)
    except (msgspec.DecodeError, RecursionError) as error:
        ruling.context += [out[:_LONGEST_OUTPUT]] * (bool(out) and event in _HEARD)
        return f"printed JSON that the protocol does not have: {error}" if out.startswith("{") else ""
    specific = output.hook_specific_output or _Specific()
    decision = specific.permission_decision or {"block": "deny", "approve": "allow"}.get(output.decision or "", "")
    if decision == "deny":
        ruling.objections.append(specific.permission_decision_reason or output.reason or "a hook said no")
    if decision in _DECISIONS:
        ruling.decision = max(ruling.decision, decision, key=_DECISIONS.index)
    if output.go_on is False:
        ruling.halt = output.stop_reason or "a hook stopped the run"
    ruling.context += [specific.additional_context[:_LONGEST_OUTPUT]] if specific.additional_context else []
    ruling.updated_input = specific.updated_input or ruling.updated_input
    return f"says: {output.system_message}" if output.system_message else ""
