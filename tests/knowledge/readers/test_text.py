import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowledge.documents import Section
from knowledge.readers import read_file, read_text
from tests.knowledge.readers.samples import entries_of

GUIDE = """\
Welcome.

# Club *rules*

## Fees

Entry is £5.

### Refunds
Ask Ana.

Setup
-----

```sh
# not a heading
```
"""


def test_text_sits_under_its_nested_headings():
    assert read_text(GUIDE, "file").sections == (
        Section((), "Welcome."),
        Section(("Club rules", "Fees"), "Entry is £5."),
        Section(("Club rules", "Fees", "Refunds"), "Ask Ana."),
        Section(("Club rules", "Setup"), "```sh\n# not a heading\n```"),
    )


@pytest.mark.parametrize(
    ("text", "title"),
    [
        (GUIDE, "Club rules"),
        ("# One\na\n# Two\nb", "file"),
        ("Intro.\n## Aside\na", "file"),
        ('---\ntitle: "Rules: 2026"\ntags: [a]\n---\n# Other\na', "Rules: 2026"),
        ("+++\ntitle = 'Rules'\n+++\na", "Rules"),
        ("---\nlayout: page\n---\na", "file"),
    ],
)
def test_the_title_is_the_declared_one_then_the_only_top_heading_then_the_name(text, title):
    document = read_text(text, "file")
    assert document.title == title
    assert not any("---" in section.text or "+++" in section.text for section in document.sections)


@pytest.mark.parametrize(
    "text", ["---\nBring a towel.\n---\nAnd soap.", "Bring a towel.\nAnd soap.\n---", "# Bring a towel."]
)
def test_text_that_only_looks_like_front_matter_or_a_heading_is_kept(text):
    assert "Bring a towel." in repr(read_text(text, "file").sections)


def test_an_empty_section_is_dropped_unless_its_heading_says_something():
    text = "## To do\n## The next meeting is on Friday at five\n## Fees\nNone."
    assert [section.text for section in read_text(text, "file").sections] == [
        "The next meeting is on Friday at five",
        "None.",
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("The café opens at 9 – entry is £5.", "utf-8-sig"),
        ("The café opens at 9 – entry is £5.", "utf-16"),
        ("The office opens at 9.", "utf-16-le"),
        ("The café opens at 9 – entry is £5.", "cp1252"),
        ("Zwrot pieniędzy trwa trzy dni robocze, proszę czekać.", "cp1250"),
        ("Возврат занимает три рабочих дня.", "cp1251"),
        ("本群退款需要三个工作日", "gbk"),
        ("本群退款需要三個工作日，請聯絡管理員。", "big5"),
        ("返金には三営業日かかります。", "shift_jis"),
    ],
)
async def test_a_file_saved_on_windows_reads_like_a_clean_one(text, encoding):
    assert await entries_of("NOTES.TXT", f"# A\r\n\r\n{text}\r\n".encode(encoding)) == [(("A",), text)]


def test_what_cannot_be_seen_is_removed():
    assert read_text("\x1b[32mcafe\u0301\x1b[0m\xa0o\u200bpen \rnow", "").sections[0].text == "café open\nnow"


async def test_a_file_without_an_ending_is_read_by_its_media_type():
    document = await read_file("v1.2", b"Hello.", "Text/Plain; charset=utf-8")
    assert (document.title, document.sections) == ("v1.2", (Section((), "Hello."),))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["# a", "### b", "```", "---", "===", "", "> # c", "- d", "<div>", "\r"])))
def test_no_arrangement_of_marks_loses_a_sentence(marks):
    sentences = [f"Sentence {number} says something of its own." for number in range(len(marks))]
    document = read_text("\n".join(f"{a}\n{b}" for a, b in zip(marks, sentences, strict=True)), "")
    assert all(sentence in repr(document.sections) for sentence in sentences)


def test_a_paragraph_marked_as_a_heading_is_text():
    text = "# " + "Bring a towel. " * 30 + "\nAnd soap."
    assert [section.headings for section in read_text(text, "").sections] == [()]


def test_a_heading_keeps_its_placeholders_but_not_its_tags():
    (section,) = read_text('## <a name="ban"></a>/ban <user> <b>now</b>\nBans someone.', "").sections
    assert section.headings == ("/ban <user> now",)
