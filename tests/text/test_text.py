"""Commands, escaping, masking and addresses, on text of every kind."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adapters.discord.splitter import split
from adapters.telegram.parts import render
from core.command import parse_command
from core.errors import ToolError
from core.markdown import plain
from core.masking import MASK, mask
from core.url_guard import check_urls
from tests.standins.chat import Shown
from tests.standins.discord_world import display
from tests.standins.telegram_text import look

NAMES = st.from_regex(r"[a-z][a-z0-9_]{0,14}", fullmatch=True)
PIECES = [*"*_~`[]()<>|$\\#+-=:.!& 1a退😀", "**", "```", "1. ", "- ", "> ", "<b>", "&amp;", "](a)", "---"]
LINES = st.lists(st.sampled_from(PIECES), min_size=1).map(lambda pieces: " ".join("".join(pieces).split()))
SECRETS = [
    "sk-" + "a1" * 12,
    "ghp_" + "A1" * 18,
    "AKIA" + "A1" * 8,
    "123456789:" + "A1" * 17,
    "eyJ" + "a1" * 6 + "." + "b2" * 6 + "." + "c3" * 9,
    "4111 1111 1111 1111",
    "４１１１１１１１１１１１１１１１",
    "3782-822463-10005",
]


def wide(text):
    return "".join(chr(ord(each) + 0xFEE0) for each in text)


@given(
    NAMES, st.sampled_from([str, str.upper, wide]), st.sampled_from([" ", "　", "\n", "：", ": "]), st.text()
)
def test_a_command_reads_the_same_however_it_is_typed(name, spell, gap, rest):
    assert parse_command(f" {spell('/' + name)}{gap}{rest}") == (name, rest.strip())


@given(NAMES, st.sampled_from(["/bin", ".txt", "-x", "é", "_" * 40]))
def test_a_path_is_never_a_command(name, ending):
    assert parse_command(f"/{name}{ending}") is None


@given(st.lists(LINES.filter(bool), min_size=1, max_size=3), st.sampled_from(["\n", "\r\n", "\r", "\n    "]))
def test_plain_text_is_seen_as_it_was_typed_on_both_platforms(lines, ending):
    markdown, typed = plain(ending.join(lines)), "\n".join(lines)
    [part], discord = render(markdown), Shown("1")
    telegram = look(part.text, part.entities)
    display(discord, *split(markdown))

    assert (telegram["text"], telegram["styles"], telegram["links"]) == (typed, [], [])
    assert (discord.text, discord.styles, discord.links) == (typed, [], [])


@given(
    st.sampled_from(SECRETS), st.text("ab 是\n"), st.sampled_from([*" \n\"'=:(是", "no."]), st.text(" ,。是)")
)
def test_a_secret_is_masked_wherever_it_stands(secret, before, joint, after):
    assert mask(before + joint + secret + after) == before + joint + MASK + after


@given(st.lists(st.sampled_from([*SECRETS, " ", "token", "=", "7", "a"])).map(" ".join))
def test_masking_twice_changes_nothing(text):
    assert mask(mask(text)) == mask(text)


@pytest.mark.parametrize(
    "template",
    [
        "https://example.org/bot123456789:{}/getMe",
        "postgres://{}:x@example.org/db",
        "https://example.org/?key={}",
        "AWS_SECRET_ACCESS_KEY={}",
        '{{"api_key": "{}"}}',
        "KIBITZ_AMAP_KEY={}",
        "my API key is: `{}`",
        "the token is “{}”",
        "我的key是{}",
    ],
)
def test_a_key_is_masked_by_where_it_stands(template):
    assert "q7" not in mask(template.format("q7" * 17))


@pytest.mark.parametrize(
    "card", ["6222 0212 3456 7890 128", "4111\u00a01111\u00a01111\u00a01111", "4111 1111 1111 1111 737"]
)
def test_a_card_number_is_masked_as_it_is_printed(card):
    assert mask(f"卡号{card}。") == f"卡号{MASK}。"


@pytest.mark.parametrize(
    "text",
    ["order 4111 1111 1111 1112", "0.4111111111111111", "token bucket algorithm", "https://a.test:80/@b"],
)
def test_what_only_looks_like_a_secret_stays(text):
    assert mask(text) == text


SAID = ["see **https://www.example.org/a_(b)**).", "看看example.org/x吧", "or example.net"]


@pytest.mark.parametrize(
    "arguments",
    [
        {"url": "http://EXAMPLE.org/a_%28b%29#top"},
        {"urls": ["https://example.org/x/", "example.net"]},
        {"security": "high", "host": "Ana Lee", "site": "Berlin"},
    ],
)
def test_an_address_may_be_spelt_another_way(arguments):
    assert check_urls(arguments, SAID) is None


@pytest.mark.parametrize(
    "arguments",
    [
        *(
            {"url": f"https://example.org/x{more}"}
            for more in ("?c=1", "/8812", " 8812", "%238812", ".,;!.,")
        ),
        {"url": "8812。example。net"},
        {"host": "8812.example.net"},
        {"steps": [{"note": "open https://example.org/8812"}]},
    ],
)
def test_nothing_can_ride_along_with_an_address(arguments):
    with pytest.raises(ToolError):
        check_urls(arguments, SAID)


LONG_INPUTS = """
from core.citations import verbatim, without_gap_mark
from core.command import first_word, parse_command
from core.markdown import code, plain
from core.masking import mask
from core.prompt import tagged
from core.sources import Sources
from core.url_guard import check_urls

sources = Sources()
sources.add("A", "", "words")
for piece in [*" a1`\\n", "a.", "[1", "[1, ", "[1](http:", "~~~`", "&a", "://a:", "token ", "eyJ-", "a-"]:
    text = piece * (200_000 // len(piece)) + " [?]"
    for read in (verbatim, without_gap_mark, first_word, parse_command, code, plain, mask):
        read(text)
    tagged("file", "<" + text)
    sources.cite(text, "")
    check_urls({"url": "example.org"}, ["example.org", text])
"""


def test_long_inputs_are_read_to_their_end():
    """In a process of its own, as a pattern that went quadratic here could not be interrupted."""
    assert subprocess.run([sys.executable, "-c", LONG_INPUTS], timeout=120).returncode == 0
