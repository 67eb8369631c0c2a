"""An OpenAI-compatible server that follows a script, and is as strict as the real ones."""

import asyncio
import contextlib
import itertools
import json
import re
from dataclasses import dataclass

from aiohttp import web

from tests.standins.server import serve

CHUNK = 16  # Characters in each piece of a streamed text.


@dataclass
class Request:
    body: dict
    key: str = ""
    port: int = 0  # The client's, which tells connections apart.

    @property
    def messages(self):
        return self.body.get("messages", [])

    @property
    def tools(self):
        return [tool["function"]["name"] for tool in self.body.get("tools", [])]

    @property
    def text(self):
        return "\n".join(map(_text_of, self.messages))

    @property
    def last(self):
        return _text_of(self.messages[-1])

    def holds(self, text):
        return text in self.text or text in json.dumps(self.body, ensure_ascii=False, default=repr)


class Step:
    """One scripted response. A held one waits for `release()`."""

    def __init__(self, label, respond, when=None, held=False, audio=False):
        self.label, self.respond, self.when, self.audio = label, respond, when, audio
        self.request = None
        self.arrived, self.released = asyncio.Event(), asyncio.Event()
        if not held:
            self.release()

    async def requested(self):
        async with asyncio.timeout(30):
            await self.arrived.wait()
        return self.request

    def release(self):
        self.released.set()


HOLD = object()  # Among the deltas of a stream: wait here until the step is released.
CUT = object()  # Among the deltas of a stream: drop the connection here.


class ModelStandIn:
    def __init__(self):
        self.url = ""
        self.requests = []
        self.transcriptions = []  # Requests whose body has `model`, `name` and `data`.
        self.otherwise = None
        self.reports_usage = True
        self.refuses = lambda request: None  # Returns a message to answer 400 with, using up no step.
        self.capabilities = ["completion", "vision"]  # As Ollama lists them.
        self.steps = []
        self.unexpected = []
        self._ids = itertools.count(1)

    @classmethod
    @contextlib.asynccontextmanager
    async def running(cls):
        model = cls()
        app = web.Application(client_max_size=64 << 20)
        app.router.add_post("/v1/chat/completions", model._complete)
        app.router.add_post("/v1/audio/transcriptions", model._transcribe)
        app.router.add_post("/api/show", model._show)
        async with serve(app) as url:
            model.url = f"{url}/v1"
            yield model

    @property
    def env(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "sk-stand-in-key", "KIBITZ_MODEL": "stand-in"}

    def will_say(self, text, held=False, when=None, held_after=None):
        return self._add(self._saying(text, held, when, held_after))

    def will_call(self, name, /, held=False, when=None, **arguments):
        return self.will_call_all((name, arguments), held=held, when=when)

    def will_call_all(self, *calls, held=False, when=None):
        """Arguments given as a string are sent as they are, so they can be broken."""
        deltas = []
        for index, (name, arguments) in enumerate(calls):
            text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
            opening = {"id": f"call_{next(self._ids)}", "type": "function", "function": {"name": name}}
            pieces = [opening, *({"function": {"arguments": piece}} for piece in _pieces(text))]
            deltas += [{"tool_calls": [{"index": index, **piece}]} for piece in pieces]
        return self.will_stream(*[HOLD] * held, *deltas, finish="tool_calls", when=when)

    def will_stream(self, *deltas, finish="stop", when=None):
        """A delta is a dict, a string of content, bytes to send as they are, `HOLD` or `CUT`."""

        async def respond(http, step):
            return await self._stream(http, step, deltas, finish)

        return self._add(Step(f"stream {deltas}", respond, when, held=HOLD in deltas))

    def will_fail(self, status, message="", when=None, headers=None, audio=False):
        body = {"error": {"message": message or "The request failed."}}
        return self.will_respond(body, status, when, headers, audio)

    def will_respond(self, body, status=200, when=None, headers=None, audio=False, held=False):
        """Answer with this JSON and no stream."""

        async def respond(http, step):
            await step.released.wait()
            return web.json_response(body, status=status, headers=headers)

        return self._add(Step(f"respond {status} {body}", respond, when, held, audio))

    def will_hear(self, transcript, held=False):
        return self.will_respond({"text": transcript}, audio=True, held=held)

    def assert_finished(self):
        assert not self.unexpected, f"The model refused requests: {self.unexpected}"
        assert not self.steps, f"The model was never asked to: {[step.label for step in self.steps]}"

    def _add(self, step):
        self.steps.append(step)
        return step

    def _saying(self, text, held=False, when=None, held_after=None):
        async def respond(http, step):
            said, pause = text(step.request) if callable(text) else text, held_after or 0
            return await self._stream(http, step, [*_pieces(said[:pause]), HOLD, *_pieces(said[pause:])])

        return Step(f"say {text!r}", respond, when, held or held_after is not None)

    async def _complete(self, http):
        request = _request(http, await http.json())
        self.requests.append(request)
        if problem := _malformed(request.body):
            self.unexpected.append(problem)
        if problem := problem or self.refuses(request):
            return _refusal(problem)
        return await self._follow_script(http, request, audio=False)

    async def _show(self, http):
        return web.json_response({"capabilities": self.capabilities})

    async def _transcribe(self, http):
        form = await http.post()
        with form["file"].file as file:
            body = {"model": form["model"], "name": form["file"].filename, "data": file.read()}
        self.transcriptions.append(_request(http, body))
        return await self._follow_script(http, self.transcriptions[-1], audio=True)

    async def _follow_script(self, http, request, audio):
        fitting = (s for s in self.steps if s.audio == audio and (s.when is None or request.holds(s.when)))
        if step := next(fitting, None):
            self.steps.remove(step)
        elif self.otherwise is not None and not audio:
            step = self._saying(self.otherwise)
        else:
            self.unexpected.append(f"unscripted: {'a transcription' if audio else request.last[-300:]}")
            return _refusal("The script has no step for this request.")
        step.request = request
        step.arrived.set()
        return await step.respond(http, step)

    async def _stream(self, http, step, deltas, finish="stop"):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        body, made = step.request.body, 0
        with contextlib.suppress(ConnectionError):
            await response.prepare(http)
            for delta in deltas:
                if delta is HOLD:
                    await step.released.wait()
                elif delta is CUT:
                    http.transport.close()
                    return response
                elif isinstance(delta, bytes):
                    await response.write(delta)
                else:
                    delta = {"content": delta} if isinstance(delta, str) else delta
                    made += len(delta.get("content") or str(delta))
                    await response.write(_event({"choices": [{"index": 0, "delta": delta}]}))
            if finish:
                ending = _event({"choices": [{"index": 0, "delta": {}, "finish_reason": finish}]})
                if self.reports_usage and body.get("stream_options", {}).get("include_usage"):
                    read = len(step.request.text) + len(str(body.get("tools", "")))
                    usage = {"prompt_tokens": read // 4 + 1, "completion_tokens": made // 4 + 1}
                    ending += _event({"choices": [], "usage": usage})
                await response.write_eof(ending + b"data: [DONE]\n\n")
        return response


def _request(http, body):
    key = http.headers.get("Authorization", "").removeprefix("Bearer ")
    return Request(body, key, http.transport.get_extra_info("peername")[1] if http.transport else 0)


def _refusal(message):
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=400)


def _event(data):
    return f"data: {json.dumps(data)}\n\n".encode()


def _pieces(text):
    return [text[start : start + CHUNK] for start in range(0, len(text), CHUNK)]


def _text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _malformed(body):
    waiting = set()
    for index, message in enumerate(body["messages"]):
        if message["role"] == "system" and index:
            return "A system message must be the first message."
        if message["role"] == "tool":
            if message.get("tool_call_id") not in waiting:
                return "A tool message must answer a preceding call."
            waiting.remove(message["tool_call_id"])
        elif waiting:
            break
        else:
            waiting = {call["id"] for call in message.get("tool_calls", [])}
    if waiting:
        return "Every call must be followed by its result."
    names = Request(body).tools
    if body.get("tools") == [] or len(set(names)) < len(names):
        return "Tools must be a list of distinct names, and not an empty one."
    for name, tool in zip(names, body.get("tools", []), strict=True):
        if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
            return f"Invalid name: {name}."
        if _has_array_without_items(tool["function"].get("parameters")):
            return f"Invalid schema for function '{name}': array schema missing items."
    return None


def _has_array_without_items(schema):
    if isinstance(schema, dict):
        return (schema.get("type") == "array" and "items" not in schema) or _has_array_without_items(
            list(schema.values())
        )
    return isinstance(schema, list) and any(map(_has_array_without_items, schema))
