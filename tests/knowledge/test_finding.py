"""With the real model. These cases are model-written, and none is among those that the gate is fitted on."""

import pytest
import pytest_asyncio

from tests.knowledge.shelves import add, found, note, opened, shelf_of

pytestmark = pytest.mark.asyncio(loop_scope="module")

BIKES = "Bicycles must be stored in the basement, not in the hallway."
GYM = "The gym is open from 6 to 22 on weekdays and from 9 to 14 on Sundays."
TICKETS = "Conference tickets cost 300 dollars, and speakers attend for free."
BACKUPS = "Backups run every night and are kept for ninety days."


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def library(tmp_path_factory):
    async with opened(tmp_path_factory.mktemp("finding")) as (library, _):
        await add(shelf_of(library, "one"), BIKES)
        await add(shelf_of(library), BIKES, GYM, TICKETS, BACKUPS)
        yield library


@pytest.mark.parametrize("name", ["one", "group"])
@pytest.mark.parametrize(
    "query", ["where do I put my bike?", "自行车放在哪里", "¿dónde guardo la bici?", "basement"]
)
async def test_a_note_is_found_in_other_words_and_languages(library, name, query):
    assert await found(shelf_of(library, name), query) == [BIKES]


@pytest.mark.parametrize("name", ["one", "group"])
@pytest.mark.parametrize("context", ["", "where do I put my bike?"])
@pytest.mark.parametrize(
    "query", ["hello!", "thanks, got it", "哈哈好的", "how are things?", "who painted Guernica?"]
)
async def test_small_talk_and_other_subjects_bring_in_nothing(library, name, context, query):
    assert await found(shelf_of(library, name), query, context=context) == []


async def test_a_two_character_chinese_word_is_found(library):
    shelf = shelf_of(library, "chinese")
    await add(shelf, "本群退款需要三个工作日", "周五晚上一起打篮球")
    assert await found(shelf, "退款") == ["本群退款需要三个工作日"]


async def test_two_passages_that_are_nearly_the_same_are_both_found(library):
    twins = [BACKUPS, BACKUPS.replace("ninety", "sixty")]
    await add(shelf_of(library, "twins"), *twins, GYM)
    assert set(await found(shelf_of(library, "twins"), "how long do we keep copies of the data?")) == set(
        twins
    )


async def test_a_title_says_what_a_note_is_about(library):
    shelf = shelf_of(library, "titled")
    await shelf.add(note("hunter2-blue", "Wifi password"), source="a")
    assert await found(shelf, "无线网密码是什么") == ["hunter2-blue"]


@pytest.mark.parametrize(
    ("context", "query", "passage"),
    [
        ("when is the gym open?", "and on holidays?", GYM),
        ("how much are conference tickets?", "why?", TICKETS),
        ("健身房几点开门", "那周日呢", GYM),
        ("I heard that backups only run once a month.", "is that right?", BACKUPS),
        ("when is the gym open?", "how much are conference tickets?", TICKETS),
    ],
)
async def test_a_follow_up_finds_what_its_context_implies(library, context, query, passage):
    assert (await found(shelf_of(library), query, context=context))[:1] == [passage]


async def test_questions_are_grouped_by_meaning_with_the_most_asked_first(library):
    questions = [
        "is there parking?",
        "how do I get a refund?",
        "怎么退款",
        "where can I park?",
        "can I get my money back?",
        "who runs this group?",
    ]
    assert await library.cluster(questions) == [[1, 2, 4], [0, 3], [5]]
    assert (await library.cluster([]), await library.cluster(["one"])) == ([], [[0]])
