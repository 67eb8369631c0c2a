"""A question with all that came with it: the quoted message, photos, voice notes and documents."""

import base64
from dataclasses import dataclass, field

from core.context import Context
from core.errors import UserError
from core.events import Attachment
from core.markdown import code, plain, shorten
from core.memory.lines import spoken
from core.memory.traces import QUOTE_OPENING
from core.model.messages import Json, Usage
from core.model.tokens import estimate_tokens
from core.prompt import tagged
from knowledge.errors import KnowledgeError
from knowledge.readers import read_file

LONGEST_QUESTION = 20_000
LONGEST_QUOTE = 2000
REMEMBERED_QUOTE = 120
MOST_ATTACHMENTS = 10
LARGEST_MEDIA_MEGABYTES = 20
VOICE_BYTES_A_TOKEN = 300  # Transcription services report no usage; this is about ten tokens a second.


@dataclass(slots=True)
class Question:
    text: str
    overheard: str = ""  # Someone else's voice note that it replies to.
    documents: list[str] = field(default_factory=list)
    images: list[Json] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # What history keeps in place of the attachments.
    notes: list[str] = field(default_factory=list)  # For the asker, under the answer.


def check_length(ctx: Context, text: str) -> None:
    if len(text) > LONGEST_QUESTION:
        raise UserError(ctx.say("question.too_long", limit=f"{LONGEST_QUESTION:,}"))


async def read_question(ctx: Context, text: str) -> Question:
    check_length(ctx, text)
    question, own, quote = Question(text), ctx.message.attachments, ctx.message.quote
    attachments = own + (quote.attachments if quote else ())
    if not (text or attachments or quote):
        raise UserError(ctx.say("question.empty"))
    if len(attachments) > MOST_ATTACHMENTS:
        raise UserError(ctx.say("question.too_many_files", limit=MOST_ATTACHMENTS))
    for attachment in attachments:
        try:
            await _add(ctx, question, attachment, ctx.agent.model.context_tokens // 3 // len(attachments))
        except KnowledgeError as error:
            words = f"{code(attachment.name)}: {reason(ctx, error)}"
            if attachment in own or not (quote and quote.text):
                raise UserError(words) from None
            question.notes.append(words)  # The question may well be about the quoted words.
    return question


def reason(ctx: Context, error: KnowledgeError) -> str:
    return ctx.say(error.key, **{name: plain(value) for name, value in error.values.items()})


def quoted(ctx: Context, length: int = LONGEST_QUOTE) -> str:
    quote = ctx.message.quote
    if not (quote and quote.text):
        return ""
    return (
        f'{QUOTE_OPENING}{"you" if quote.from_bot else quote.author.name}: "{shorten(quote.text, length)}")'
    )


async def _add(ctx: Context, question: Question, attachment: Attachment, room: int) -> None:
    if attachment.kind == "voice":
        await _add_voice(ctx, question, attachment)
    elif attachment.kind == "photo" or attachment.media_type in ("image/jpeg", "image/png", "image/webp"):
        question.images.append(await _image(ctx, attachment))
        question.labels.append("(a photo)")
    else:
        await _add_document(ctx, question, attachment, room)


async def _add_voice(ctx: Context, question: Question, voice: Attachment) -> None:
    """Another person's words are read for this turn, and never remembered as the asker's."""
    transcript, quote = await _transcript(ctx, voice), ctx.message.quote
    if quote and voice in quote.attachments and quote.author.id != ctx.message.sender.id:
        question.overheard = transcript
        question.documents.append(tagged("voice_note", spoken(quote.author.name, transcript)))
        question.labels.append("(a voice note)")
    else:
        question.text = f"{question.text}\n{transcript}".strip()


async def _media(ctx: Context, attachment: Attachment) -> bytes:
    if (attachment.size or 0) > LARGEST_MEDIA_MEGABYTES << 20:
        raise UserError(ctx.say("turn.too_large", megabytes=LARGEST_MEDIA_MEGABYTES))
    return await ctx.platform.download(attachment)


async def _transcript(ctx: Context, voice: Attachment) -> str:
    if not ctx.agent.model.can_transcribe:
        raise UserError(ctx.say("question.cannot_hear"))
    data = await _media(ctx, voice)
    async with ctx.agent.budget.spending(ctx, Usage(len(data) // VOICE_BYTES_A_TOKEN + 1)) as receipt:
        receipt.model = ctx.settings.transcription_model
        transcript = await ctx.agent.model.transcribe(voice.name, data)
    if not transcript.strip():
        raise UserError(ctx.say("question.heard_nothing"))
    return transcript


async def _image(ctx: Context, photo: Attachment) -> Json:
    data = base64.b64encode(await _media(ctx, photo)).decode()
    return {
        "type": "image_url",
        "image_url": {"url": f"data:{photo.media_type or 'image/jpeg'};base64,{data}"},
    }


async def _add_document(ctx: Context, question: Question, file: Attachment, room: int) -> None:
    document = await read_file(file.name, await _media(ctx, file), file.media_type)
    text = "\n\n".join(f"{' › '.join(each.headings)}\n{each.text}".strip() for each in document.sections)
    if (tokens := estimate_tokens(text)) > room:
        text = f"{text[: len(text) * room // tokens]}\n[The rest was cut.]"
        question.notes.append(
            ctx.say("question.read_in_part", name=plain(file.name), share=max(100 * room // tokens, 1))
        )
    question.documents.append(tagged("file", f"{file.name}: {document.title}\n{text}"))
    question.labels.append(f"(the file {file.name})")
