import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.discord.splitter import split
from core.markdown import link
from tests.standins.chat import Shown
from tests.standins.discord_world import display

seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def seen(*parts):
    """What a person sees of several messages, as one."""
    whole = Shown("")
    for part in parts:
        display(shown := Shown(""), part)
        whole.text += shown.text
        whole.links += shown.links
        whole.styles += shown.styles
    return whole


def squeezed(text):
    return "".join(text.split())


def repeated(words, most):
    return st.builds(
        lambda word, times: " ".join([word] * times), st.sampled_from(words), st.integers(1, most)
    )


phrases = repeated(["word", "Done. Next", "退款需要三天", "snake_case", "😀a"], 60)
spans = st.builds(
    str.format,
    st.sampled_from(["{}", "**{}**", "*{}*", "`{}`", "``a`{}``", "~~{}~~", "**a *{}* b**", "***{}***"]),
    phrases,
)
links = repeated(["label", "标题"], 40).map(lambda label: f"[{label}](https://example.com/a_(b)?c=d)")
paragraphs = st.lists(spans | links, min_size=1, max_size=12).map(" ".join)
code = st.builds(
    lambda lines, times: "```python\n" + "\n".join(lines * times) + "\n```",
    st.lists(st.sampled_from(["x = a ** b", "    return `y`", "# | a | b |"]), min_size=1),
    st.integers(1, 80),
)
answers = st.lists(paragraphs | code, min_size=2, max_size=6).map("\n\n".join)


@seeded
@given(answers)
def test_the_parts_read_like_the_whole(answer):
    parts = split(answer)

    whole, pieced = seen(answer), seen(*parts)
    assert all(0 < len(part) <= 2000 for part in parts)
    assert squeezed(pieced.text) == squeezed(whole.text)
    assert pieced.links == whole.links
    assert [s for s in pieced.styles if s[0] != "pre"] == [s for s in whole.styles if s[0] != "pre"]
    assert "\n".join(s[1] for s in pieced.styles if s[0] == "pre") == "\n".join(
        s[1] for s in whole.styles if s[0] == "pre"
    )


scraps = st.sampled_from(
    ["*", "**", "_", "`", "``", "\n```\n", "[", "](", ")", "\\", "<", "~~", "\n", " ", "7"]
)


@settings(seeded, max_examples=300)
@given(st.lists(st.tuples(scraps, st.sampled_from([1, 1, 1, 2, 700, 1990])), max_size=25))
def test_any_jumble_fits_and_keeps_its_words(jumble):
    text = "".join(scrap * times for scrap, times in jumble)

    parts = split(text)

    assert all(0 < len(part) <= 2000 and part == part.strip() for part in parts)
    assert "".join(parts).count("7") == text.count("7")


def test_a_long_code_block_is_closed_and_reopened_with_its_language():
    lines = [f"    print({number})" for number in range(400)]

    parts = split("~~~python\n" + "\n".join(lines))

    assert len(parts) == 3
    assert [
        line for p in parts for line in re.fullmatch("(?s)```python\n(.*)\n```", p)[1].split("\n")
    ] == lines


@pytest.mark.parametrize(("marker", "style"), [("**", "bold"), ("*", "italic"), ("`", "code")])
def test_a_span_longer_than_a_message_is_closed_and_reopened(marker, style):
    words = " ".join(["word"] * 1000)

    shown = seen(*split(marker + words + marker))

    assert [kind for kind, _ in shown.styles] == [style] * 3
    assert " ".join(text for _, text in shown.styles) == words


def test_a_cut_prefers_a_paragraphs_end_and_a_full_message_is_not_cut():
    first, second = "One two. " * 150 + "End.", "Three four. " * 100 + "End."

    assert split(f"{first}\n\n{second}") == [first, second]
    assert split("a" * 2000) == ["a" * 2000]


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        (
            "| City | High |\n|:--|--:|\n| [Oslo](https://example.com) | 3 |\n| a\\|b | |\nDone.",
            "- City: [Oslo](https://example.com) · High: 3\n- City: a\\|b\nDone.",
        ),
        ("a | b\n--- | ---\n1 | 2 | 3", "- a: 1 · b: 2 · 3"),
        ("| a | b |\n|---|---|", "a · b"),
        ("h" * 400 + "|b\n-|-\n1|2", "h" * 400 + " · b\n- 1 · 2"),
        ("##### Deep\n\n---", "### Deep\n\n────────────"),
        ("![map](https://example.com/m.png) `![a](b)`", "[map](https://example.com/m.png) `![a](b)`"),
        ("1. Run:\n   ```sh\n   ls\n     -l\n   ```", "1. Run:\n```sh\nls\n  -l\n```"),
        ("````md\n```\n````", "```md\n``\u200b`\n```"),
        (link("door_codes.md", "https://example.com"), "[door_codes.md](https://example.com)"),
        (link("a *b*", "https://example.com"), "a \\*b\\* [→](https://example.com)"),
        (link("https://example.com/a_b", "https://example.com/a_b"), "<https://example.com/a_b>"),
    ],
)
def test_what_discord_cannot_show_is_rewritten(markdown, expected):
    assert split(markdown) == [expected]


def test_nothing_to_say_is_no_message():
    assert split(" \n") == []
