"""What the three APIs share: settings, reading a stream to its end, starting it again, and naming failures."""

from __future__ import annotations

import asyncio
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from textwrap import shorten
from typing import Any
from uuid import uuid4

import httpx2
import msgspec
from msgspec.structs import replace

from skillyard.budget.tokens import estimate
from skillyard.model.errors import SkillyardError
from skillyard.runtime.messages import (
    Call,
    ContextOverflowError,
    Json,
    Listener,
    ModelError,
    Reply,
    Request,
    Stop,
    Usage,
)

RESTART_DELAYS = (0.2, 1.0)

# No status or code for an overflow is common to the servers, so their wording decides.
_OVERFLOW = re.compile(
    r"prompt is too long|exceed context limit|request_too_large"  # Anthropic
    r"|context_length_exceeded|exceeds the context window"  # OpenAI
    r"|maximum context length|maximum model length|context length is only"  # vLLM
    r"|exceeds the available context size|context size has been exceeded",  # llama.cpp
    re.IGNORECASE,
)
_FILTERED = re.compile(r"content_filter|content filtering policy|_policy_violation|bio_policy")
_STALE_REASONING = re.compile(r"Invalid `?signature`? in `?thinking|invalid_encrypted_content")


class BrokenStreamError(Exception):
    """A reply began and did not finish. `body` is the server's error, if it sent one."""

    def __init__(self, reason: str = "the stream ended early", body: object = None) -> None:
        super().__init__(reason)
        self.body = body


class StreamingModel(ABC):
    """A provider translates a request into a body, and a stream's events into a reply."""

    sdk_error: type[Exception]

    def __init__(self, provider: str, model_id: str, client: Any, key: str) -> None:
        self.name = f"{provider}:{model_id}"
        self.model_id = model_id
        self.client = client
        self._key = key
        self._refused: list[tuple[Json, ...]] = []

    @abstractmethod
    def body(self, request: Request) -> Json: ...

    @abstractmethod
    async def open(self, body: Json) -> Any:
        """The SDK's stream of raw events. Its helpers raise on malformed arguments and on incomplete events."""

    @abstractmethod
    def piece(self, event: Json) -> str:
        """The text that an event adds to the reply."""

    @abstractmethod
    def read(self, events: list[Json], request: Request) -> Reply:
        """Raises `BrokenStreamError` unless the events make a whole reply."""

    async def close(self) -> None:
        await self.client.close()

    async def respond(self, request: Request, listener: Listener) -> Reply:
        # A file name that is not UTF-8 holds lone surrogates, which the SDKs cannot encode.
        sent = json.dumps(self.body(request), ensure_ascii=False).encode(errors="replace").decode()
        delays = iter(RESTART_DELAYS)
        while True:
            try:
                return self._complete(await self._attempt(json.loads(sent), request, listener), request, sent)
            except (self.sdk_error, BrokenStreamError) as error:
                # `from None`: the SDK's error may quote the key, and a traceback would print it.
                said, reason = f"{error} {getattr(error, 'body', '')}", self._describe(error)
                if _OVERFLOW.search(said):
                    raise ContextOverflowError(f"{self.name}: {reason}") from None
                if _FILTERED.search(said):
                    listener.notice(f"{self.name}: {reason}")
                    return Reply(stop=Stop.REFUSAL, model=self.name)
                if _STALE_REASONING.search(said) and self._drop_reasoning(request):
                    listener.notice(f"{self.name} no longer accepts its earlier reasoning, and goes on without it")
                    return await self.respond(request, listener)
                # The SDK has already retried whatever failed before the stream began.
                if not isinstance(error, BrokenStreamError) or (delay := next(delays, None)) is None:
                    raise ModelError(f"{self.name}: {reason}") from None
            listener.notice(f"{self.name}: {reason}; the reply starts again")
            await asyncio.sleep(delay)

    async def _attempt(self, body: Json, request: Request, listener: Listener) -> Reply:
        events: list[Json] = []
        async with await self.open(body) as stream:
            try:
                async for event in stream:
                    events.append(event.to_dict(warnings=False))
                    if piece := self.piece(events[-1]):
                        listener.text(piece)
                return self.read(events, request)
            except (self.sdk_error, httpx2.HTTPError) as error:
                raise BrokenStreamError("the stream broke off", getattr(error, "body", None)) from None
            except (json.JSONDecodeError, UnicodeDecodeError, AttributeError, LookupError, TypeError):
                # The SDKs do not validate events, so one of the wrong shape fails only where it is read.
                raise BrokenStreamError("the server sent a malformed event") from None

    def _drop_reasoning(self, request: Request) -> bool:
        """Anthropic binds reasoning to all that came before it, so a change to the system prompt or history voids it.

        It stays out of later requests too, since new reasoning is bound to the conversation without it.
        """
        sent = [blocks for each in request.messages if isinstance(each, Reply) and (blocks := self.native(each))]
        self._refused += sent
        return bool(sent)

    def _complete(self, reply: Reply, request: Request, sent: str) -> Reply:
        """Supplies what a server may leave out: distinct call ids, empty arguments and usage."""
        taken = {call.id for each in request.messages if isinstance(each, Reply) for call in each.calls}
        calls: list[Call] = []
        for call in reply.calls:
            # Nine letters and digits is the strictest form that a server asks for (Mistral's).
            call_id = call.id if call.id and call.id not in taken else uuid4().hex[:9]
            taken.add(call_id)
            calls.append(Call(call_id, call.name, call.arguments or ("{}" if reply.stop is Stop.END else "")))
        written = reply.text + "".join(call.name + call.arguments for call in calls)
        usage = Usage(
            reply.usage.input_tokens or estimate(sent),
            reply.usage.output_tokens or estimate(written),
            reply.usage.cached_tokens,
        )
        return replace(reply, calls=tuple(calls), usage=usage, model=self.name)

    def _describe(self, error: Exception) -> str:
        detail = getattr(error, "body", None)
        while isinstance(detail, dict):
            detail = detail.get("error") or detail.get("message") or str(detail)
        if status := getattr(error, "status_code", None):
            reason = f"HTTP {status}"
        elif isinstance(error, BrokenStreamError):
            reason = str(error)
        else:
            reason = f"no answer from {self.client.base_url.netloc.decode()} ({str(error).rstrip('.').lower()})"
        text = f"{reason}: {detail}" if detail else reason
        return shorten(text.replace(self._key, "[key]") if self._key else text, 300)

    def native(self, reply: Reply) -> tuple[Json, ...]:
        """Reasoning is signed or encrypted for one model, and another would refuse it."""
        return reply.native if reply.model == self.name and reply.native not in self._refused else ()


def read_key(env: Mapping[str, str], variable: str) -> str:
    key = env.get(variable, "").strip()
    # The HTTP client would refuse the header, and quote it.
    if not (key.isascii() and key.isprintable()):
        raise SkillyardError(f"{variable} holds characters that cannot be in a key")
    return key


def read_url(env: Mapping[str, str], variable: str, default: str = "") -> str:
    """Never empty, or the SDK would look in the process's environment."""
    text = env.get(variable, "").strip() or default
    try:
        url = httpx2.URL(text)
    except httpx2.InvalidURL:
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise SkillyardError(f"set {variable} to the server's address, beginning with http:// or https://")
    return text


def parsed_arguments(call: Call) -> Json | None:
    try:
        return msgspec.json.decode(call.arguments.encode(errors="replace"), type=Json)
    except (msgspec.DecodeError, RecursionError):
        return None


def sendable_arguments(call: Call) -> str:
    """Servers parse earlier calls and refuse a request with a malformed one. The wrapper shows the model its slip."""
    if parsed_arguments(call) is not None:
        return call.arguments
    return json.dumps({"invalid_json": call.arguments}, ensure_ascii=False)


def argument_text(arguments: object) -> str:
    """Some builds of llama.cpp send an object where the protocol has its JSON text."""
    if arguments is None or isinstance(arguments, str):
        return arguments or ""
    return json.dumps(arguments, ensure_ascii=False)


def filled(text: str) -> str:
    """Servers refuse a blank message."""
    return text if text.strip() else "(empty)"
