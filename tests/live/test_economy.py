"""What keeps live speech cheap. It is counted in calls and frames, never timed."""

import numpy as np
import pytest

from speechseq import WakeDetector
from speechseq.audio.timeline import Timeline
from speechseq.decoding.words import FrameWord
from speechseq.live.commits import Committer
from speechseq.models.parakeet.streaming import without_echo
from tests.support import (
    HELLO,
    HELLO_TEXT,
    RATE,
    WAKE,
    WEATHER,
    WEATHER_TEXT,
    committed_text,
    final_texts,
    hiss,
    silence,
    sound,
)

LETTERS = ".abc"  # the first is the blank


def planted(path):
    return np.log(np.eye(len(LETTERS), dtype=np.float32)[[LETTERS.index(c) for c in path]] * 0.96 + 0.01)


@pytest.mark.parametrize(
    ("frozen", "earlier", "later", "mended"),
    [
        ("..a.", ".b..", "a.b...", "..b..."),
        (".a.b", "..c.", ".ab.c.", "....c."),
        ("...a", "a.b.", ".a.b..", "...b.."),  # held across the join, which is no second time
        ("..a.", ".a..", "..a...", "..a..."),  # said twice
        ("a...", "....", "..a...", "..a..."),  # too long after
        ("..a.", "....", "ba....", "ba...."),
        ("....", "", "......", "......"),
    ],
)
def test_a_token_that_moves_across_the_join_is_written_once(frozen, earlier, later, mended):
    result = without_echo(planted(frozen), planted(earlier), planted(later), blank=0)
    assert "".join(LETTERS[token] for token in result.argmax(axis=1)) == mended


def test_a_word_that_moves_into_the_place_of_a_lost_one_is_still_committed():
    committer, their = Committer(), FrameWord("their", 16, 17, 1.0)
    committer.settle([their], 20)
    assert committer.settle([their, gods := FrameWord("gods", 17, 21, 1.0)], 24) == [their]
    assert committer.settle([moved := gods._replace(start=16, end=20)], 28) == [moved]


@pytest.mark.parametrize(("probability", "at_once", "if_agreed"), [(0.99, 1, 1), (0.93, 0, 1), (0.5, 0, 0)])
def test_only_a_sure_word_is_committed_without_a_second_opinion(probability, at_once, if_agreed):
    word, first, second = FrameWord("cold", 10, 14, probability), Committer(), Committer()
    assert second.settle([word], 15) == []
    assert (len(first.settle([word], 21)), len(second.settle([word], 21))) == (at_once, if_agreed)


def test_a_sure_word_at_the_edge_waits_for_its_second_half():
    committer, whole = Committer(), FrameWord("sorrowful", 10, 18, 1.0)
    assert committer.settle([FrameWord("sorrow", 10, 15, 1.0)], 18) == []
    assert committer.settle([whole], 24) == [whole]


def test_an_unsure_word_holds_the_others_up_for_a_limited_time():
    words = [FrameWord("bilge", 10, 14, 0.02), FrameWord("pump", 15, 18, 1.0)]
    assert (Committer().settle(words, 28), Committer().settle(words, 29)) == ([], words)


def test_a_models_longest_wait_holds_with_and_without_agreement():
    word, committer = FrameWord("bilge", 10, 14, 0.02), Committer(longest_wait_frames=8)
    assert (committer.settle([word], 21), committer.settle([word], 22)) == ([], [word])
    assert Committer(longest_wait_frames=8).settle([word], 22) == [word]


def test_a_steps_outputs_end_with_its_audio(pipeline):
    (timeline := Timeline(80)).feed(sound(WEATHER)[: 2 * RATE])
    (decoder := pipeline.model.streaming_decoder(0)).decode(timeline, None, None)
    first, log_probs = decoder.outputs()
    assert (first, len(log_probs)) == (0, timeline.end)


@pytest.fixture
def calls(pipeline, monkeypatch):
    """The frames of each step, and of each whole reading."""
    encoder, frames = pipeline.model.encoder, {"step": [], "whole": []}

    def run(session, call, *state, run=encoder.run):
        frames["step" if state else "whole"].append(len(call.frames))
        return run(session, call, *state)

    monkeypatch.setattr(encoder, "run", run)
    return frames


def feed_until_final(stream, samples, calls):
    """The events, and the frames that were read whole in the last 0.16 s before the final."""
    events, counts = [], []
    for block in np.split(samples, range(1280, len(samples), 1280)):
        counts.append(len(calls["whole"]))
        if final_texts(events := events + stream.feed(block)):
            break
    return events, calls["whole"][counts[-2] :]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"partials": False},
        {"pause": 2},
        {"pause": "auto", "eagerness": "low"},
        pytest.param(
            {"pause": "auto"},
            marks=pytest.mark.xfail(reason="a whole sentence's 0.4 s leave less time than that"),
        ),
    ],
)
def test_the_final_is_read_before_its_pause_is_over(recognizer, calls, options):
    events, late = feed_until_final(recognizer.stream(**options), sound(HELLO, silence(3)), calls)
    assert (final_texts(events), late, len(calls["whole"])) == ([HELLO_TEXT], [], 1)


def test_captions_encode_little_but_the_words_that_are_still_open(recognizer, calls):
    events = recognizer.stream(pause=3).feed(speech := sound(WEATHER, silence(2)))
    assert committed_text(events) == WEATHER_TEXT
    assert np.mean(calls["step"]) < 15
    assert len(calls["step"]) <= (len(speech) / RATE - 1.5) / 0.48 + 1  # the first word comes sooner


def test_a_chosen_step_sets_the_pace_of_partials(recognizer):
    def pace(**options):
        events = recognizer.stream(**options).feed(sound(WEATHER))
        return np.diff([event.at for event in events if event.type == "partial"]).min()

    assert (pace(), pace(step=0.24)) == pytest.approx((0.48, 0.24))


def test_an_early_reading_is_thrown_away_if_speech_resumes(recognizer, calls):
    stream = recognizer.stream(partials=False, pause=2)
    assert stream.feed(sound(HELLO)) == []
    while not calls["whole"]:
        assert stream.feed(silence(0.08)) == []
    assert final_texts(stream.feed(sound(WEATHER)) + stream.flush()) == [f"{HELLO_TEXT} {WEATHER_TEXT}"]


def test_a_flush_in_the_pause_takes_the_early_reading(recognizer, calls):
    stream = recognizer.stream(partials=False)
    stream.feed(sound(HELLO))
    while not calls["whole"]:
        assert stream.feed(hiss(0.08)) == []
    assert final_texts(stream.feed(hiss(0.1)) + stream.flush()) == [HELLO_TEXT]
    assert len(calls["whole"]) == 1


@pytest.fixture
def assistant(recognizer):
    return WakeDetector("hey computer", recognizer=recognizer, light=True, then_transcribe=True).stream()


def test_a_command_is_read_once_and_early(assistant, calls):
    events, late = feed_until_final(assistant, sound(WAKE, silence(3)), calls)
    assert (final_texts(events), late) == (["turn on the kitchen lights"], [])
    assert (calls["step"], len(calls["whole"])) == ([], 1)


def test_music_that_sounds_like_phonemes_does_not_hold_a_command_open(assistant, corpus):
    said = sound(WAKE)
    trumpet = corpus.decode(corpus.DATA / "noise/music/sorohanro_-_solo-trumpet-06.ogg")[: 3 * RATE]
    music = np.tile(trumpet, 3) * np.abs(said).max() / np.abs(trumpet).max() / 2
    assert final_texts(assistant.feed(sound(said, music))) == ["turn on the kitchen lights"]
