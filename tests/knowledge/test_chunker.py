from hypothesis import given
from hypothesis import strategies as st

from knowledge.chunker import LONGEST_PASSAGE, LONGEST_SENTENCE, chunk, width
from knowledge.documents import Document, Section
from knowledge.terms import terms
from tests.knowledge.shelves import note

PIECES = [
    "word ",
    "A sentence ends. ",
    "\n\n",
    "\n",
    "退款需要三天。",
    "很长" * 150,
    "x" * 700,
    ", ",
    " " * 500,
    "”",
    "😀",
]


def squeezed(texts):
    return "".join("".join(texts).split())


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=60).map("".join))
def test_passages_and_sentences_lose_nothing_and_stay_within_their_limits(text):
    passages = chunk(note(text))
    assert squeezed(passage.text for passage in passages) == squeezed([text])
    for passage in passages:
        sentences = [view.words for view in passage.views()[1:]]
        assert 0 < len(passage.text) <= LONGEST_PASSAGE
        assert squeezed(sentences) == squeezed([passage.text])
        assert all(0 < width(sentence) <= LONGEST_SENTENCE for sentence in sentences)


def test_short_paragraphs_join_but_never_across_headings_and_a_bare_heading_is_no_passage():
    sections = (
        Section(("Fees",), ""),
        Section(("Fees", "Adults"), "Ten.\n\nIn cash.", 2),
        Section(("Dogs",), "No."),
    )
    assert [(each.heading, each.text, each.page) for each in chunk(Document("Club", sections))] == [
        ("Fees › Adults", "Ten.\n\nIn cash.", 2),
        ("Dogs", "No.", None),
    ]


def test_a_sentence_is_embedded_under_its_heading():
    (passage,) = chunk(Document("Club", (Section(("Fees", "Adults"), "Ten euros."),)))
    assert passage.views() == [("Adults", "Club Fees Adults"), ("Adults: Ten euros.", "Ten euros.")]


def test_keywords_ignore_case_accents_and_width():
    assert list(terms("ＣＡＦÉ Straße")) == list(terms("cafe strasse"))


def test_a_chinese_word_is_among_the_keywords_of_its_sentence():
    assert set(terms("退款")) <= set(terms("本群退款需要三个工作日"))
