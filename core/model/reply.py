"""One response, put together from its chunks however the server cuts them."""

import json
import secrets
from typing import Any

from core.model import markup
from core.model.failures import ServiceError
from core.model.messages import Completion, Json, ModelRequest, ToolCall, Usage
from core.model.tokens import estimate_message, estimate_request


class Reply:
    def __init__(self) -> None:
        self.content = ""
        self.finish_reason = ""
        self._calls: list[Json] = []
        self._call_at: dict[int | None, Json] = {}
        self._own_fields: Json = {}  # Reasoning and signatures, which the provider wants back.
        self._usage: Json = {}

    def add(self, chunk: Json) -> None:
        """Take in one chunk of a stream, or a whole response from a server that does not stream."""
        self._usage = chunk.get("usage") or self._usage
        choice = (chunk.get("choices") or [{}])[0]
        if error := chunk.get("error") or choice.get("error"):
            raise ServiceError.inside_response(error)
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        delta = choice.get("delta") or choice.get("message") or {}
        content = delta.get("content") or delta.get("refusal") or ""
        if isinstance(content, list):
            content = "".join(part["text"] for part in content if part.get("type") == "text")
        self.content += content
        for name in ("reasoning_content", "reasoning"):
            if isinstance(delta.get(name), str):
                self._own_fields[name] = self._own_fields.get(name, "") + delta[name]
        for detail in delta.get("reasoning_details") or ():
            self._add_reasoning_detail(detail)
        if delta.get("extra_content"):
            self._own_fields["extra_content"] = delta["extra_content"]
        for piece in delta.get("tool_calls") or ():
            self._add_to_call(piece)

    def usage(self, request: ModelRequest) -> Usage:
        prompt = self._usage.get("prompt_tokens") or estimate_request(request)
        made = self._usage.get("completion_tokens") or estimate_message(
            {"content": self.content, "tool_calls": self._calls, **self._own_fields}
        )
        # Gemini counts its thinking in the total alone.
        return Usage(prompt, max(made, (self._usage.get("total_tokens") or 0) - prompt))

    def completion(self, request: ModelRequest, model: str, usage: Usage, saw_images: bool) -> Completion:
        written = markup.read(self.content)
        if request.tools and not self._calls:
            for call in written.calls:
                self._add_to_call({"index": len(self._calls), "function": call})
        calls: dict[str, ToolCall] = {}
        for call in self._calls:
            if not call["id"] or call["id"] in calls:
                call["id"] = f"call_{secrets.token_hex(6)}"
            function = call["function"]
            calls[call["id"]] = ToolCall(call["id"], function["name"], function["arguments"] or "{}")
            if not _is_object(function["arguments"]):
                function["arguments"] = "{}"  # Servers refuse a history that holds broken JSON.
        message = {"role": "assistant", "content": written.visible, **self._own_fields}
        if calls:
            message["tool_calls"] = self._calls
        cut_short = self.finish_reason == "length"
        return Completion(
            written.visible, tuple(calls.values()), message, usage, model, cut_short, saw_images
        )

    def _add_reasoning_detail(self, detail: Json) -> None:
        details = self._own_fields.setdefault("reasoning_details", [])
        last = details[-1] if details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(detail.get("type", ""))
        if field and all(last.get(name) == detail.get(name) for name in ("type", "index")):
            text = (last.get(field) or "") + (detail.get(field) or "")
            last.update({name: value for name, value in detail.items() if value}, **{field: text})
        else:
            details.append(detail)

    def _add_to_call(self, piece: Json) -> None:
        index, function = piece.get("index"), piece.get("function") or {}
        name, arguments = function.get("name") or "", function.get("arguments") or ""
        call = self._call_continued_by(index, piece.get("id"), name, bool(arguments))
        if call is None:
            call = {"id": piece.get("id"), "type": "function", "function": {"name": "", "arguments": ""}}
            self._calls.append(call)
        self._call_at[index] = self._call_at[None] = call
        if name != call["function"]["name"]:  # Some servers repeat the name in every piece.
            call["function"]["name"] += name
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments, ensure_ascii=False)
        call["function"]["arguments"] += arguments
        if piece.get("extra_content"):
            call["extra_content"] = piece["extra_content"]

    def _call_continued_by(
        self, index: int | None, call_id: str | None, name: str, more: bool
    ) -> Json | None:
        """Neither `index` nor `id` can be trusted alone: each may be missing, or the same for every call."""
        call = self._call_at.get(index)
        if call and name and more and _is_object(call["function"]["arguments"]):
            return None
        if call and name and call["function"]["arguments"] and name != call["function"]["name"]:
            return None
        if call and call_id and call["id"] and call_id != call["id"]:
            earlier = next((each for each in self._calls if each["id"] == call_id), None)
            return earlier or (None if name else call)
        return call


def _is_object(text: str) -> bool:
    try:
        parsed: Any = json.loads(text)
    except (ValueError, RecursionError):
        return False
    return isinstance(parsed, dict)
