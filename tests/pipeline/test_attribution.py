from itertools import groupby, product

import numpy as np
import pytest

from speechseq.models.speakers.assignment import Diarization, Span
from speechseq.models.speakers.segmentation import FRAME_SECONDS
from speechseq.models.speakers.spectra import CELL_FRAMES
from speechseq.pipeline.attribution import SpeakerChoice, SpeakerGuess, Speakers
from speechseq.pipeline.drafts import Draft, Ending
from speechseq.results import Turn, Word

TIMES = (np.arange(600) + 0.5) * CELL_FRAMES * FRAME_SECONDS


def heard(*spans, names=None):
    """Of (start, end, label, margin). During each span, its label fits better than the others by that."""
    fits = np.zeros((len(TIMES), 4), np.float32)
    for start, end, label, margin in spans:
        fits[(start <= TIMES) & (end > TIMES), label] += margin
    return Speakers(Diarization([Span(*span[:3]) for span in spans], fits, names or {}))


def spoken(text):
    """A word every half second. A dash is a pause."""
    return [Draft(word, at / 2 + 0.1, at / 2 + 0.4, 1) for at, word in enumerate(text.split()) if word != "-"]


def lines(words):
    runs = groupby(words, lambda word: word.speaker.removeprefix("Speaker "))
    return [f"{speaker}: {' '.join(word.word for word in run)}" for speaker, run in runs]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It was vague. Well then go on.", ["1: It was vague.", "2: Well then go on."]),
        ("It was too vague so. Go on.", ["1: It was too vague so.", "2: Go on."]),
        ("it was - well then go on", ["1: it was", "2: well then go on"]),
    ],
)
def test_a_doubtful_change_moves_to_a_sentence_end_or_a_pause(text, expected):
    speakers = heard((0, 1.5, 0, 0.5), (1.5, 2, 0, 0.02), (2, 2.5, 1, 0.02), (2.5, 4, 1, 0.5))
    assert lines(speakers.attribute(spoken(text))) == expected
    first, second = speakers.list_turns()
    assert first.end == second.start == (2.5 if "too" in text else 1.5)


def test_a_sentence_is_split_only_on_clear_evidence_and_each_turn_is_then_closed():
    text = "I took the, uh, pills daily."
    doubtful, clear = (heard((0, 1.5, 0, 0.5), (1.5, 2, 1, margin), (2, 3, 0, 0.5)) for margin in (0.15, 2))
    assert lines(doubtful.attribute(spoken(text))) == [f"1: {text}"]
    assert doubtful.list_turns() == (Turn(0, 3, "Speaker 1"),)
    assert lines(clear.attribute(spoken(text))) == ["1: I took the.", "2: Uh.", "1: Pills daily."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("At 5% iPhone too.", "At 5%. iPhone too."),
        ("The U.S. ann@example.com then.", "The U.S. ann@example.com then."),
        ("好 的 是 吗。", "好 的 是 吗。"),
        ("plain text stays plain", "plain text stays plain"),
    ],
)
def test_closing_a_turn_spoils_no_word(text, expected):
    words = heard((0, 1, 0, 2), (1, 2, 1, 2)).attribute(spoken(text))
    assert (len(lines(words)), " ".join(word.word for word in words)) == (2, expected)


def test_speakers_are_numbered_by_their_first_word_and_those_without_one_come_last():
    spans = [(0, 1, 0, 1), (1, 2, 3, 1), (2, 3, 2, 1), (3, 4, 1, 1)]
    speakers = heard(*spans, names={2: "Speaker 2"})
    assert lines(speakers.attribute(spoken("- - a b c d e f"))) == ["1: a b", "2: c d", "3: e f"]
    assert [turn.speaker[-1] for turn in speakers.list_turns()] == ["4", "1", "2", "3"]


def test_words_under_another_voice_are_marked_and_so_is_the_word_after_an_overlap_without_one():
    speakers = heard((0, 5, 0, 1), (0.6, 1.4, 1, 0), (2.1, 2.9, 1, 0), (3.95, 4.1, 1, 0))
    words = speakers.attribute(spoken("a b c d - - e f g"))
    assert [word.word for word in words if word.overlap] == ["b", "c", "e"]
    assert lines(words) == ["1: a b c d e f g"]
    assert [turn.speaker[-1] for turn in speakers.list_turns()] == ["1", "2", "2", "2"]


def test_a_word_has_a_speaker_where_the_diarizer_heard_nobody():
    speakers = Speakers(Diarization([], np.zeros((0, 1), np.float32), {}))
    assert (speakers.attribute([Word("so", 0, 1, 1)])[0].speaker, speakers.list_turns()) == ("Speaker 1", ())


def test_the_first_guess_is_the_nearest_span_and_of_two_the_earlier():
    stage = SpeakerGuess([Span(0.6, 2, 0), Span(1, 1.5, 1), Span(3.1, 4, 2)])
    assert [word.speaker for word in stage.process(spoken("a b c d e f g h i"))] == list("000002222")


@pytest.mark.parametrize("seed", range(20))
def test_the_search_finds_the_best_path_however_the_words_arrive(seed):
    random = np.random.default_rng(seed)
    fits = random.normal(0, 0.2, (8, 3)).repeat(8, axis=0).astype(np.float32)
    speakers, words = Speakers(Diarization([], fits, dict(enumerate("012")))), spoken("a b c d e f g")
    stage, cuts = SpeakerChoice(speakers, has_marks=False), [0, *sorted(random.integers(8, size=3)), 7]
    given = [word for at in range(4) for word in stage.process(words[cuts[at] : cuts[at + 1]])]
    scores, cost = np.array(list(map(speakers.measure_fit, words))), stage._price_change(*words[:2])
    best = max(
        product(range(3), repeat=7),
        key=lambda path: scores[range(7), path].sum() - cost * np.count_nonzero(np.diff(path)),
    )
    assert tuple(int(word.speaker) for word in given + stage.flush(Ending.END)) == best
