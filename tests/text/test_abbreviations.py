from itertools import pairwise

import pytest

from speechseq.formats.breaks import rate_breaks
from speechseq.text.abbreviating import with_abbreviations
from speechseq.text.script import script_words
from speechseq.text.sentences import Segmenter
from tests.text.words import spoken, text_of

SENTENCES = [
    "Sales in the U.S. fell, said Prof. Ash of St. Anne's.",
    "She wrote to J. R. Hill at 8 a.m. on Friday, i.e. before Acme Inc. was paid approx. ten euros.",
    "He joined Acme Inc.",
    "They live on Main St.",
    "We chose plan B.",
    "It failed.",
    "So did I.",
    "Mr. Hill left.",
]


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("Mister Ash, Mr Ash and mr. Ash", "Mr. Ash, Mr. Ash and Mr. Ash"),
        ("Missus Ash saw doctor Hill of st Anne's", "Mrs. Ash saw Dr. Hill of St. Anne's"),
        ("Professor Ash and Prof Hill", "Prof. Ash and Prof. Hill"),
        ("at 9 a m, 10 AM or 5:30 P. M.", "at 9 a.m., 10 a.m. or 5:30 p.m."),
        ("the us and the Us told us", "the U.S. and the U.S. told us"),
        ("the u s or the US, i e Acme inc, et cetera.", "the U.S. or the U.S., i.e. Acme Inc., etc."),
    ],
)
def test_each_is_written_one_way(said, written):
    assert text_of(with_abbreviations(spoken(said))) == written


@pytest.mark.parametrize(
    "said",
    [
        "I told the doctor John was ill",
        "Thank you, doctor. Ash is next.",
        "Doctor I feel ill",
        "it took 20 ms Monday",
        "I am a saint to us",
        "it is spelt j u s t",
        "which 1 am I",
        "made in the u s a",
        "the PM is limited",
    ],
)
def test_other_words_stay(said):
    assert text_of(with_abbreviations(spoken(said))) == said


def test_no_sentence_of_a_transcript_ends_at_an_abbreviations_dot():
    segmenter = Segmenter(has_marks=True)
    assert list(map(text_of, segmenter.feed(spoken(" ".join(SENTENCES))))) == SENTENCES


def test_typed_text_is_split_into_its_sentences():
    more = ['He said "Stop.', 'Go home."', '"Why?" she asked.', "See Fig. 3 and Sen. Ash."]
    more += ["Trust me.", "Somebody said no.", "I'm at No. 5 on Elm Ave.", "We like art.", "It sells."]
    sentences = (SENTENCES + more) * 9
    words = " ".join(sentences).split()
    ends = [0, *(at for at, word in enumerate(script_words(" ".join(words)), 1) if word.ends_sentence)]
    assert [" ".join(words[start:end]) for start, end in pairwise(ends)] == sentences


def test_an_abbreviation_is_the_worst_place_to_end_a_cue():
    words = spoken("ask Prof. Ash or J. Hill if Acme Inc. pays")
    breaks = rate_breaks(words, frozenset())[1:]
    assert [word.word for word, after in zip(words, breaks, strict=True) if after.bond == 1] == [
        "Prof.",
        "J.",
        "Inc.",
    ]
