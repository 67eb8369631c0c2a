"""Markdown becomes messages that Telegram accepts, with nothing lost, repeated or pinged."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adapters.telegram import formatting, parts
from adapters.telegram.parts import render
from core.markdown import plain
from tests.standins.telegram_text import look

quick = settings(derandomize=True, deadline=None, max_examples=300)

MARKUP = st.lists(
    st.sampled_from(
        [
            *"*_~`[]()<>|$\\#+-=:.!&\n\t\r 1a退😀：（\0\xa0\u2028\ufeff",
            *("**", "~~", "||", "```", "\n\n", "\n> ", "\n- ", "\n1. ", "<b>", "</b>", "&amp;", "    "),
            *(" @alice ", "](https://example.com)", "](tg://user?id=1)", "](a)", "![", "\n|a|b|\n|-|-|\n"),
        ]
    ),
    max_size=30,
).map("".join)


def seen(markdown):
    """Each part as people would see it. The stand-in refuses one that Telegram would."""
    return [look(part.text, part.entities) for part in render(markdown)]


def squeezed(text):
    return "".join(text.split())


def test_markdown_becomes_native_formatting():
    [message] = seen("# Plan\n\n😀 **bold**, *slanted*, `code` and [a link](https://example.com/a)\n\n- one")
    assert message["text"] == "Plan\n\n😀 bold, slanted, code and a link\n\n• one"
    assert {("bold", "Plan"), ("bold", "bold"), ("italic", "slanted"), ("code", "code")} <= set(
        message["styles"]
    )
    assert message["links"] == ["https://example.com/a"]


@pytest.mark.parametrize(
    "text",
    [
        "Use List<String> or <T>",
        "<div>\nhello\n</div>",
        "if a || b || c",
        "$5 or $6, and $x$",
        "3~5 days, 7~9 nights, ~10~",
        "snake_case_name and 2 * 3 * 4",
    ],
)
def test_what_only_looks_like_markup_stays(text):
    assert [(message["text"], message["styles"]) for message in seen(text)] == [(text, [])]


def test_bold_works_beside_chinese_punctuation():
    [message] = seen("**注意：**这是**「重点」**内容，`：**a`")
    assert message["text"] == "注意：这是「重点」内容，：**a"
    assert message["styles"] == [("bold", "注意："), ("bold", "「重点」"), ("code", "：**a")]


def test_a_narrow_table_is_a_grid():
    [message] = seen("| City | °C |\n|-|-|\n| Oslo | 3 |\n| Nairobi | 24 |")
    assert message["styles"] == [("pre", "City    | °C\n--------+---\nOslo    | 3 \nNairobi | 24")]


@pytest.mark.parametrize(
    ("cell", "shown"), [("rain " * 12 + "end",) * 2, ("多云", "多云"), ("[map](https://example.com)", "map")]
)
def test_a_table_that_would_not_line_up_or_has_links_is_a_list(cell, shown):
    [message] = seen(f"Look:\n\n| City | Note |\n|-|-|\n| Oslo | {cell} |\n\nDone.")
    assert message["text"] == f"Look:\n\nCity | Note\n• Oslo | {shown}\n\nDone."
    assert len(message["links"]) == cell.count("https")


@pytest.mark.parametrize(
    "markdown",
    [
        "hi @alice",
        "**@alice**",
        "[Al](tg://user?id=7)",
        "[@alice](tg://user?id=7)",
        "请问@alice",
        "@ana@bob",
        "\\@alice",
    ],
)
def test_nobody_is_pinged(markdown):
    [message] = seen(markdown)
    assert not message["pings"]
    assert not message["links"]


def test_an_at_sign_in_an_address_is_left_alone():
    assert seen("ana@example.com, https://example.com/@ana/post")[0]["styles"] == []


def test_a_link_that_telegram_would_refuse_is_spelt_out():
    [message] = seen("[the wiki](http://localhost/wiki), [](https://example.com) and <ana@example.com>")
    assert message["text"] == "the wiki (http://localhost/wiki), https://example.com and ana@example.com"


def test_a_code_block_keeps_its_language_and_indentation_across_parts():
    lines = [f"    print({number}, '😀')" for number in range(600)]
    rendered = render("```python\n" + "\n".join(lines) + "\n```")
    assert len(rendered) == 4
    assert [line for part in rendered for line in part.text.split("\n")] == lines
    for part in rendered:
        assert look(part.text, part.entities)["styles"] == [("pre", part.text)]
        assert part.entities[0]["language"] == "python"


def test_a_link_at_the_limit_moves_whole_to_the_next_part():
    _, second = seen("word " * 817 + "[a label of several words](https://example.com)")
    assert (second["text"], second["links"]) == ("a label of several words", ["https://example.com"])


def test_many_entities_are_spread_over_parts():
    messages = seen(" ".join(f"**{number}**" for number in range(250)))
    assert [text for message in messages for _, text in message["styles"]] == list(map(str, range(250)))


@pytest.mark.parametrize("text", ["a" + "😀" * 5000, "字" * 9000, "a" * 4096], ids=["emoji", "cjk", "exact"])
def test_text_without_spaces_is_cut_between_characters(text):
    messages = seen(text)
    assert "".join(message["text"] for message in messages) == text
    assert len(messages) == -(-len(text.encode("utf-16-le")) // 8192)


@pytest.mark.parametrize("opener", ["> ", "- ", "**a *", "![["])
def test_deep_nesting_does_not_multiply_the_text(opener):
    markdown = opener * 2000 + "end" + "* a**" * 2000
    assert len(markdown) / 10 < sum(len(message["text"]) for message in seen(markdown)) < len(markdown) * 10


def test_blank_text_is_no_message_and_half_an_emoji_is_replaced():
    assert render(" \n\n ") == render("```\n\n```\n" * 5000) == []
    assert seen("*cut* \ud83d")[0]["text"] == "cut \ufffd"


@quick
@given(MARKUP)
def test_any_markdown_is_accepted_and_pings_nobody(markdown):
    assert not any(message["pings"] for message in seen(markdown))


@settings(quick, max_examples=40)
@given(MARKUP, st.integers(100, 400))
def test_splitting_loses_and_repeats_nothing(piece, times):
    markdown = f"{piece} **some 😀 words** " * times
    whole, _ = formatting.convert(markdown)
    assert squeezed("".join(message["text"] for message in seen(markdown))) == squeezed(whole)


@quick
@given(MARKUP.map(lambda text: " ".join(text.replace("\0", "").replace("@", "").split())))
def test_an_escaped_title_comes_out_as_it_went_in(title):
    [message] = seen(f"Added {plain(title)}.")
    assert (message["text"], message["styles"], message["links"]) == (f"Added {title}.", [], [])


@settings(quick, max_examples=500)
@given(st.text("ab1 \n\n.)(]!#>+=:-$@\"'/退😀\xa0\u3000\u2028\x85\x7f", max_size=12) | st.text(max_size=8))
def test_skipping_the_converter_changes_nothing(text):
    assert render(text) == parts.split(*formatting.convert(text))
