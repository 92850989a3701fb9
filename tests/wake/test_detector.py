import logging
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from speechseq import SpeechseqError, WakeDetector
from speechseq.audio.timeline import Timeline
from speechseq.decoding.ctc import GreedySearch
from speechseq.decoding.g2p import BLANK, PHONEMES, names_of
from speechseq.models.phonemes.streaming import Heard
from speechseq.pipeline.loading import load_pipeline
from speechseq.wake import first_stage, probe, spotter
from speechseq.wake.candidates import Candidates
from speechseq.wake.phrases import Phrase
from speechseq.wake.second_stage import excerpt_of
from tests.support import (
    HELLO,
    RATE,
    WAKE,
    WAKE_TEXT,
    WEATHER,
    WEATHER_TEXT,
    cut_at_random,
    events_of,
    final_texts,
    hiss,
    of_type,
    silence,
    sound,
)

PHRASE, COMMAND = "Hey, Computer", "turn on the kitchen lights"


@pytest.fixture(params=["two stages", "light"])
def options(request, recognizer):
    return {"light": True} if request.param == "light" else {"recognizer": recognizer}


@pytest.fixture(scope="module")
def parts(recognizer):
    """The clip, cut into what comes before the phrase, the phrase, and the command."""
    words = [word for segment in recognizer.transcribe(WAKE).segments for word in segment.words]
    start, end = words[5].start - 0.15, (words[6].end + words[7].start) / 2
    return np.split(sound(WAKE), [round(start * RATE), round(end * RATE)])


@pytest.fixture
def assistant(recognizer):
    return WakeDetector(PHRASE, recognizer=recognizer, then_transcribe=True)


def test_each_spoken_phrase_gives_one_event_at_its_time(options, parts):
    detector = WakeDetector([PHRASE, "kitchen lights", "purple elephant"], **options)
    events = events_of(detector.stream(), WAKE, silence(3), WEATHER, WAKE)
    assert [event.phrase for event in events] == [PHRASE, "kitchen lights"] * 2
    start, end = np.cumsum([len(part) / RATE for part in parts[:2]])
    assert (events[0].start, events[0].end) == pytest.approx((start, end), abs=0.35)
    assert 0 <= events[0].at - events[0].end < 0.6
    assert 0.5 <= events[0].score <= 1


def test_a_phrase_said_again_at_once_fires_again_even_at_the_very_end(options, parts):
    assert len(events_of(WakeDetector(PHRASE, **options).stream(), *[parts[1]] * 3)) == 3


def test_a_drawn_out_phrase_is_not_reported_again_from_its_own_tail():
    """Slow speech repeats each sound, so a second path can begin on the last ticks of the first."""
    phrase = Phrase("a", (sounds := (5, 9, 12, 20, 30),), ("a",))
    candidates = Candidates([phrase])

    def ripe_after(first_tick, path):
        log_probs = np.where(np.eye(len(PHONEMES))[[*path, BLANK, BLANK]], 0, -30).astype(np.float32)
        candidates.feed(Heard(first_tick, log_probs, log_probs))
        return candidates.take_ripe(all_of_them=True)

    [fired] = ripe_after(0, sounds)
    candidates.close_after(fired)
    assert ripe_after(7, sounds) == []
    assert len(ripe_after(14, sounds)) == 1


def test_the_probe_reads_the_sounds_of_a_phrase(pipeline, parts):
    (timeline := Timeline(80)).feed(parts[2])
    search = GreedySearch(BLANK)
    search.feed(excerpt_of(pipeline.model, timeline, 0).phonemes)
    assert "K IH CH AH N L AY T S" in names_of(search.hypotheses()[0].tokens)


def test_a_model_that_the_probe_does_not_fit_is_judged_by_spelling(
    pipeline, recognizer, tiny_exports, monkeypatch
):
    assert probe.fits(pipeline.model)
    assert not probe.fits(load_pipeline(tiny_exports["int8"].path, device="cpu", plain=True).model)
    monkeypatch.setattr(probe, "fits", lambda model: False)
    events = WakeDetector([PHRASE, "purple elephant"], recognizer=recognizer).listen(WAKE)
    assert [event.phrase for event in events] == [PHRASE]


@pytest.mark.parametrize(
    "rhyme", ["hey commuter", "kitchen nights", "kitchen flights", "chicken lights", "kitchen likes"]
)
def test_a_rhyme_that_is_clearly_heard_as_other_words_does_not_fire(recognizer, rhyme):
    assert events_of(WakeDetector(rhyme, recognizer=recognizer, sensitivity=1).stream(), WAKE, hiss(1)) == []


def test_part_of_a_phrase_does_not_fire(options):
    assert events_of(WakeDetector("hello computer", **options).stream(), HELLO, hiss(1)) == []


def test_neither_cuts_nor_loudness_change_what_fires(options):
    detector = WakeDetector(PHRASE, **options)
    [event] = events_of(detector.stream(), WAKE)
    assert events_of(detector.stream(), *cut_at_random(sound(WAKE), 40, seed=1)) == [event]
    [quiet] = events_of(detector.stream(), sound(WAKE) / 1000)
    assert quiet.end == event.end


def test_real_voices_in_noise(recognizer, corpus):
    from export.testbed.wake_trials import play

    spoken = corpus.clips("wake/phrases")[::25]
    phrases = sorted({clip.text for clip in spoken})
    heard = play(lambda: WakeDetector(phrases, recognizer=recognizer), spoken)
    assert sum(trial.fired == [trial.clip.text] for trial in heard) >= 0.8 * len(spoken)
    assert [trial.clip.path.stem for trial in heard if trial.fired not in ([], [trial.clip.text])] == []


def test_both_networks_rest_in_a_quiet_room(recognizer, network_calls, monkeypatch):
    stream = WakeDetector(PHRASE, recognizer=recognizer).stream()
    stream.feed(hiss(6))
    network_calls.clear()
    with monkeypatch.context() as patch:
        patch.setattr(first_stage.wake_network(), "run", lambda *_: pytest.fail("the first stage ran"))
        stream.feed(hiss(20, seed=1))
    assert network_calls == []
    assert len(events_of(stream, WAKE)) == 1


def test_memory_stays_flat():
    stream, speech, sizes = WakeDetector(PHRASE, light=True).stream(), sound(*[WAKE, WEATHER] * 5), []
    tracemalloc.start()
    for _ in range(4):
        stream.feed(speech)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[1] < 50_000


def test_the_highest_sensitivity_lets_a_rhyme_past_the_first_stage_alone():
    def fires(value):
        detector = WakeDetector("kitchen lines", sensitivity=value, light=True)
        return len(events_of(detector.stream(), WAKE))

    assert (fires(0), fires(1)) == (0, 1)


def test_sensitivity_is_by_phrase(options, monkeypatch):
    # Both phrases are heard clearly, so their margins are held down to where the sensitivity decides.
    other, margin_of = "kitchen lights", spotter.margin_of
    monkeypatch.setattr(spotter, "margin_of", lambda *evidence: min(margin_of(*evidence), 1))

    def fires(value):
        detector = WakeDetector([other, PHRASE], sensitivity={other.title(): value}, **options)
        return [event.phrase for event in events_of(detector.stream(), WAKE)]

    assert (fires(0), fires(1)) == ([PHRASE], [PHRASE, other])
    for wrong in (1.5, float("nan"), {"other phrase": 0.5}):
        with pytest.raises(SpeechseqError, match="sensitivity"):
            WakeDetector(PHRASE, sensitivity=wrong, **options)


def test_the_command_follows_without_the_phrase(assistant, parts):
    for pause in (0, 2):
        wake, final = events_of(assistant.stream(), *parts[:2], hiss(pause), parts[2], hiss(3), WEATHER)
        assert (wake.type, final.text) == ("wake", COMMAND)
        assert final.start >= wake.end - 0.1


def test_with_no_command_for_five_seconds_the_final_is_empty(assistant, parts):
    wake, final = events_of(assistant.stream(), *parts[:2], hiss(7), WEATHER)
    assert (final.text, final.words) == ("", ())
    assert final.at - wake.end == pytest.approx(5, abs=0.3)


def test_a_new_phrase_ends_the_command_before_it(assistant, parts):
    events = events_of(assistant.stream(), WAKE, parts[1], WEATHER)
    assert [event.type for event in events] == ["wake", "final"] * 2
    assert final_texts(events) == [COMMAND, WEATHER_TEXT]


@pytest.mark.slow
def test_a_command_that_never_pauses_still_ends(assistant, parts):
    [text] = final_texts(assistant.stream().feed(sound(parts[1], *[WEATHER] * 10)))
    assert text.startswith(WEATHER_TEXT)


def test_captions_and_wakes_share_a_stream(recognizer):
    events = list(WakeDetector(PHRASE, recognizer=recognizer).listen(WAKE, captions=True))
    assert (len(of_type(events, "wake")), " ".join(final_texts(events))) == (1, WAKE_TEXT)


def test_nothing_fires_during_a_pause_or_from_before_it(options, parts):
    detector = WakeDetector(PHRASE, **options)
    stream = detector.stream()
    assert stream.feed(sound(parts[0], parts[1][: -RATE // 10])) == []
    detector.pause()
    detector.resume()
    assert stream.feed(sound(parts[1][-RATE // 10 :], hiss(2))) == []
    detector.pause()
    assert stream.feed(sound(WAKE)) == []
    detector.resume()
    [event] = events_of(stream, WAKE)
    assert event.start > 2 + 1.2 * len(sound(WAKE)) / RATE


def test_a_reply_played_in_a_pause_is_no_part_of_the_command(assistant, parts):
    stream = assistant.stream()
    assert len(stream.feed(sound(*parts[:2], hiss(0.8)))) == 1
    assistant.pause()
    assert stream.feed(sound(WEATHER, WEATHER)) == []
    assistant.resume()
    assert final_texts(events_of(stream, hiss(0.5), parts[2])) == [COMMAND]


def test_pausing_for_each_command_keeps_wakes_and_finals_in_pairs(assistant, parts):
    kinds = []
    for event in assistant.listen(sound(parts[1], hiss(1), *parts[1:], hiss(2), WAKE), sample_rate=RATE):
        kinds.append(event.type)
        if event.type == "final":
            assistant.pause()
            assistant.resume()
    assert kinds == ["wake", "final"] * 3


def test_a_near_miss_is_explained(recognizer, caplog):
    caplog.set_level(logging.DEBUG, "speechseq.wake.explain")
    events_of(WakeDetector("kitchen flights", recognizer=recognizer).stream(), WAKE)
    for expected in (
        "near miss at",
        "threshold",
        "first stage -",
        "/K IH SH AH N L AY",
        "recogniser -",
        "kitchen lights",
    ):
        assert expected in caplog.text


def test_light_needs_neither_torch_nor_a_model(tmp_path):
    program = (
        "import sys, speechseq as s; [_] = s.WakeDetector('hey computer', light=True).listen(sys.argv[1]);"
        "assert not {'torch', 'onnx', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, WAKE], check=True)
