from core.model.messages import ModelRequest

SYSTEM = {"role": "system", "content": "Be brief."}
WEATHER = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}
PHOTO = {"type": "image_url", "image_url": {"url": "data:image/jpeg;base64," + "A" * 400_000}}


def user(content):
    return {"role": "user", "content": content}


def called(call_id, result):
    call = {"id": call_id, "type": "function", "function": {"name": "weather", "arguments": "{}"}}
    return [
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]


def asking(question="Hello?", history=(), since=(), **options):
    return ModelRequest([SYSTEM, *history, user(question), *since], question_at=1 + len(history), **options)


def following(completion, **options):
    results = [{"role": "tool", "tool_call_id": call.id, "content": "Sunny"} for call in completion.calls]
    return asking(since=[completion.message, *results], **options)


def noting(previews):
    """An `on_text` that lists each different preview that could be shown."""

    def note(so_far):
        if so_far() and [so_far()] != previews[-1:]:
            previews.append(so_far())

    return note
