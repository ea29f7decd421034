"""`compat:ID`: Chat Completions, as llama.cpp, vLLM, Ollama and most gateways speak it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from openai import APIError

from skillyard.runtime.messages import Call, Json, Model, Prompt, Reply, Request, Result, Stop, Usage
from skillyard.runtime.providers.openai import make_client
from skillyard.runtime.providers.streams import (
    BrokenStreamError,
    StreamingModel,
    argument_text,
    filled,
    parsed_arguments,
    read_key,
    read_url,
    sendable_arguments,
)

_STOPS = {"length": Stop.CUT, "content_filter": Stop.REFUSAL}
_REASONING_FIELDS = ("reasoning_content", "reasoning")


def connect(model_id: str, env: Mapping[str, str]) -> Model:
    key = read_key(env, "OPENAI_API_KEY")
    # A local server needs no key, but the SDK insists on one.
    client = make_client(key or "none", read_url(env, "OPENAI_BASE_URL"), env)
    return Chat("compat", model_id, client, key)


class Chat(StreamingModel):
    sdk_error = APIError

    def body(self, request: Request) -> Json:
        messages: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
        for message in request.messages:
            match message:
                # Many chat templates insist that the user and the assistant take turns.
                case Prompt() if messages and messages[-1]["role"] == "user":
                    messages[-1]["content"] += f"\n\n{message.text}"
                case Prompt():
                    messages.append({"role": "user", "content": filled(message.text)})
                case Reply() if message.text.strip() or message.calls:
                    messages.append(self._reply(message))
                case Result():
                    messages.append({"role": "tool", "tool_call_id": message.call_id, "content": filled(message.text)})
        # Only the oldest fields, since some servers refuse those that they do not know. They cache prefixes unasked.
        body: Json = {
            "model": self.model_id,
            "messages": messages,
            "max_tokens": request.max_tokens,
            "stream_options": {"include_usage": True},
        }
        if request.tools:
            body["tools"] = [
                {"type": "function", "function": {"name": t.name, "description": t.description, "parameters": t.schema}}
                for t in request.tools
            ]
        return body

    def _reply(self, reply: Reply) -> Json:
        message: Json = {"role": "assistant", "content": reply.text}
        for reasoning in self.native(reply):
            message |= reasoning
        if reply.calls:
            message["tool_calls"] = [
                {
                    "id": each.id,
                    "type": "function",
                    "function": {"name": each.name, "arguments": sendable_arguments(each)},
                }
                for each in reply.calls
            ]
        return message

    async def open(self, body: Json) -> Any:
        return await self.client.chat.completions.create(**body, stream=True)

    def piece(self, event: Json) -> str:
        delta = _choice(event).get("delta") or {}
        return delta.get("content") or delta.get("refusal") or ""

    def read(self, events: list[Json], request: Request) -> Reply:
        reason = next((found for event in reversed(events) if (found := _choice(event).get("finish_reason"))), None)
        if reason in (None, "error", "abort"):
            raise BrokenStreamError
        deltas = [_choice(event).get("delta") or {} for event in events]
        reasoning = {
            field: text for field in _REASONING_FIELDS if (text := "".join(each.get(field) or "" for each in deltas))
        }
        counts: Json = next((event["usage"] for event in reversed(events) if event.get("usage")), {})
        cached = (counts.get("prompt_tokens_details") or {}).get("cached_tokens")
        return Reply(
            text="".join(map(self.piece, events)),
            calls=_calls(part for delta in deltas for part in delta.get("tool_calls") or ()),
            stop=Stop.REFUSAL if any(delta.get("refusal") for delta in deltas) else _STOPS.get(reason, Stop.END),
            usage=Usage(counts.get("prompt_tokens") or 0, counts.get("completion_tokens") or 0, cached or 0),
            native=(reasoning,) if reasoning else (),
        )


def _choice(event: Json) -> Json:
    return event["choices"][0] if event.get("choices") else {}


def _calls(parts: Iterable[Json]) -> tuple[Call, ...]:
    calls: list[Call] = []
    places: dict[int | None, int] = {}
    for part in parts:
        function, index = part.get("function") or {}, part.get("index")
        new = Call(part.get("id") or "", function.get("name") or "", argument_text(function.get("arguments")))
        if index in places and not _begins_another(new, old := calls[places[index]]):
            calls[places[index]] = Call(old.id or new.id, old.name or new.name, old.arguments + new.arguments)
        else:
            places[index] = len(calls)
            calls.append(new)
    return tuple(calls)


def _begins_another(new: Call, old: Call) -> bool:
    """Ollama gives every call the same index, or none; other servers repeat the name in every part of a call."""
    if not (new.name and old.name):
        return False
    if new.name != old.name or (new.id and new.id != old.id):
        return True
    return new.arguments.lstrip().startswith("{") and parsed_arguments(old) is not None
