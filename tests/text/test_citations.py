"""What counts as a citation, and what is only brackets."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core.citations import verbatim, without_gap_mark
from core.sources import Sources


def cite(answer, question="when?", count=3):
    sources = Sources()
    for title in ("Monday", "Tuesday", "Friday")[:count]:
        sources.add(title, "", f"We ship on {title}. See items[3].")
    return sources.cite(answer, question, guess=False)


@pytest.mark.parametrize(
    ("answer", "text", "titles"),
    [
        ("Late [3], or early [1] [3].", "Late [1], or early [2] [1].", "Friday Monday"),
        ("Both [3, 2].", "Both [1][2].", "Friday Tuesday"),
        ("Both [3][9][2].", "Both [1][2].", "Friday Tuesday"),
        ("On Friday[3].", "On Friday[1].", "Friday"),
        ("At 19:40[^3].", "At 19:40[1].", "Friday"),
        ("周五【3】。", "周五[1]。", "Friday"),
        ("Late [3](https://example.org/invented).", "Late [1].", "Friday"),
        ("Never [9].", "Never.", ""),
        ("Late.\n\n**Sources:**\n- [3] A book\n- [9] Another", "Late.\n[1]", "Friday"),
    ],
)
def test_citations_are_renumbered_in_order_of_use(answer, text, titles):
    cited = cite(answer)
    assert cited.text.partition("\n\n\\[")[0] == text
    assert [source.title for source in cited.sources] == titles.split()


@pytest.mark.parametrize(
    "answer",
    [
        *("Use a[1].", "Use items[3].", "Use sys.argv[2][3].", "Use split()[2].", "Let x = [2]."),
        *("From [0, 1].", "Of [1, 2, 7].", "In [2024].", "Got [404].", "See [9](https://example.org/)."),
        *("`b [2]`", "``b ` [2]``", "```\nb [2]\n```", "~~~\nb [2]\n~~~", "```\nopen [2]"),
        "Steps:\n[7] Mix\n[8] Bake".replace("[", "\\["),
    ],
)
def test_other_brackets_are_left_alone(answer):
    assert (cite(answer).text, cite(answer).sources) == (answer, ())


def test_with_nothing_supplied_a_number_is_invented_unless_brackets_were_asked_about():
    assert cite("Friday [1].", count=0).text == "Friday."
    assert cite("It gives [1].", "what is [1, 2][:1]?", count=0).text == "It gives [1]."


def test_the_gap_mark_is_left_in_code():
    assert without_gap_mark("Match `[?]` so [?]") == "Match `[?]` so"


@given(st.lists(st.tuples(st.sampled_from(["Yes", "是", "`x [2]`", "a[1]"]), st.integers(1, 9)), min_size=1))
def test_every_number_shown_leads_to_the_source_that_was_meant(claims):
    cited = cite(" ".join(f"{words} [{number}]." for words, number in claims))
    shown = re.findall(r" \[(\d)\]\.", cited.text)
    meant = [("Monday", "Tuesday", "Friday")[number - 1] for _, number in claims if number <= 3]

    assert [cited.sources[int(number) - 1].title for number in shown] == meant
    assert len(cited.sources) == len(set(meant))
    assert cited.bare == " ".join(f"{words}." for words, _ in claims)


@given(st.lists(st.sampled_from([*"[]1?,a`\n ", "[2]", "[9]", "[?]", "[1, 2]"])).map("".join).map(str.strip))
def test_what_no_model_wrote_passes_unchanged(text):
    assert cite(without_gap_mark(verbatim(text))).text.replace("\\", "") == text


@pytest.mark.parametrize(
    ("answer", "used"),
    [
        ("You will receive your refund within three business days from the date of your purchase.", True),
        ("You will have to ask the shop about that, as it differs from card to card.", False),
    ],
)
def test_a_passage_that_was_reworded_but_not_cited_is_listed(answer, used):
    sources = Sources()
    sources.add("Refunds", "", "Refunds are paid within three working days, to the original card.")
    assert bool(sources.cite(answer, "How long until I get my money back?").sources) == used
