import numpy as np
import pytest
import soxr

import speechseq
from export.testbed.conditions import whispered
from speechseq.dictation import windows
from tests.support import (
    HELLO,
    HELLO_TEXT,
    RATE,
    ROOT,
    WAKE,
    WEATHER,
    WEATHER_TEXT,
    committed_text,
    events_of,
    final_texts,
    hiss,
    of_type,
    silence,
    sound,
)

HOME = ROOT / "streaming" / "commands.yaml"
CLAPS = np.tile(hiss(0.5, level=0.4) * np.exp(-np.arange(RATE // 2, dtype=np.float32) / 300), 8)


def test_a_long_pause_holds_an_utterance_open(recognizer):
    events = events_of(recognizer.stream(pause=3), sound(HELLO, silence(1.5), WEATHER))
    assert final_texts(events) == [f"{HELLO_TEXT} {WEATHER_TEXT}"]


def test_a_short_pause_ends_an_utterance_soon(recognizer):
    [final] = of_type(recognizer.stream(pause=0.4).feed(sound(HELLO, silence(1))), "final")
    assert final.text == HELLO_TEXT
    assert 0.3 <= final.at - final.end <= 0.8


@pytest.mark.parametrize("pause", [0, 0.19, 10.1, float("nan"), "soon", True])
def test_a_pause_out_of_range_is_refused(recognizer, pause):
    with pytest.raises(speechseq.SpeechseqError, match=r"pause must be .*0\.2 to 10"):
        recognizer.stream(pause=pause)


def test_flush_ends_the_utterance_and_keeps_the_clock(recognizer):
    hello, weather = (soxr.resample(sound(clip), RATE, 44100) for clip in (HELLO, WEATHER))
    stream = recognizer.stream(44100, step=1.28)
    assert stream.flush() == []
    first = stream.feed(hello) + stream.flush()
    assert stream.flush() == []
    second = stream.feed(weather) + stream.flush()
    assert stream.finish() == []
    assert (final_texts(first), final_texts(second)) == ([HELLO_TEXT], [WEATHER_TEXT])
    assert [{event.utterance for event in events} for events in (first, second)] == [{1}, {2}]
    assert np.allclose(
        [first[-1].at, second[-1].at], np.cumsum([len(hello), len(weather)]) / 44100, atol=0.002
    )
    with pytest.raises(speechseq.SpeechseqError, match="finished"):
        stream.flush()


def test_without_partials_the_recogniser_reads_each_utterance_once(recognizer, network_calls):
    room = sound(hiss(4), HELLO, hiss(2), WEATHER, hiss(2), CLAPS, hiss(2))
    events = events_of(recognizer.stream(partials=False), room)
    assert [(event.type, event.utterance) for event in events] == [("final", 1), ("final", 2)]
    assert final_texts(events) == [HELLO_TEXT, WEATHER_TEXT]
    assert len(network_calls) == 2


def test_pauses_are_found_inside_long_steps(recognizer):
    stream = recognizer.stream(step=2.56, pause=0.4, partials=False)
    assert final_texts(events_of(stream, sound(HELLO, silence(0.5), WEATHER))) == [HELLO_TEXT, WEATHER_TEXT]


def test_activity_frames_each_utterance_and_ignores_claps(recognizer):
    room = sound(hiss(1), CLAPS, hiss(1), HELLO, hiss(1.5), CLAPS)
    start, end, final = events_of(recognizer.stream(activity=True, partials=False), room)
    assert (start.type, end.type, final.text) == ("speech_start", "speech_end", HELLO_TEXT)
    assert start.start == pytest.approx(final.start, abs=0.2)
    assert start.at <= final.start + 0.25
    assert end.end == pytest.approx(final.end, abs=0.25)
    assert end.at == final.at == pytest.approx(end.end + 1, abs=0.1)


def test_a_whisper_starts_speech_too(recognizer):
    events = recognizer.stream(activity=True, partials=False).feed(whispered(sound(HELLO))[: 3 * RATE // 2])
    assert [event.type for event in events] == ["speech_start"]


def test_a_pause_ends_the_utterance_and_hears_nothing_until_resumed(recognizer):
    def blocks():
        yield sound(HELLO)
        listening.pause()
        yield sound(WEATHER)
        listening.resume()
        listening.flush()
        yield sound(WEATHER)
        yield silence(2)

    listening = recognizer.listen(blocks(), sample_rate=RATE, pause=10, partials=False)
    first, second = listening
    hello, weather = (len(sound(clip)) / RATE for clip in (HELLO, WEATHER))
    assert (first.text, second.text) == (HELLO_TEXT, WEATHER_TEXT)
    assert (first.at, second.at) == pytest.approx((hello, hello + 2 * weather), abs=0.002)


@pytest.mark.parametrize(("pause", "wait"), [(0.4, 0.4), (2.5, 2.5), ("auto", 0.8)])
def test_the_pause_after_a_wake_phrases_command(recognizer, pause, wait):
    detector = speechseq.WakeDetector(
        "hey computer", recognizer=recognizer, then_transcribe=True, pause=pause
    )
    _, final = detector.stream().feed(sound(WAKE, silence(3)))
    assert final.text == "turn on the kitchen lights"
    assert final.at - final.end == pytest.approx(wait, abs=0.3)


def test_auto_waits_after_a_dangling_word_and_carries_the_sentence_on(recognizer):
    weather = sound(WEATHER)
    words = recognizer.transcribe(weather, sample_rate=RATE).segments[0].words
    cut = round(next(word.start for word in words if word.word == "bright") * RATE) - RATE // 20
    audio = sound(weather[:cut], silence(3), weather[cut:], silence(1.5))
    first, second = recognizer.using(plain=False).stream(pause="auto", partials=False).feed(audio)
    assert (first.text[0], first.text[-4:], second.text[:6], second.text[-1]) == ("T", " and", "bright", ".")
    assert first.at - first.end > 2 > 1.2 > second.at - second.end


@pytest.mark.parametrize("pause", [None, 0.4, "auto"])
def test_neither_partials_nor_activity_nor_the_step_move_an_end(recognizer, pause):
    audio = sound(hiss(1), HELLO, hiss(0.5), WEATHER, hiss(1.5))

    def finals(**options):
        events = recognizer.stream(pause=pause, **{"step": 0.32} | options).feed(audio)
        return [(final.at, final.start, final.end, final.text) for final in of_type(events, "final")]

    plain = finals(partials=False)
    assert " ".join(text for *_, text in plain) == f"{HELLO_TEXT} {WEATHER_TEXT}"
    assert finals(activity=True) == plain
    assert [final[1:] for final in finals(partials=False, step=0.08)] == [final[1:] for final in plain]


def test_captions_commands_and_dictation_end_in_the_same_place(recognizer, pipeline):
    audio, pause = sound(hiss(1), WAKE, hiss(2)), windows.TURNS.pause
    detector = speechseq.WakeDetector(
        "hey computer", recognizer=recognizer, then_transcribe=True, pause=pause
    )
    streams = [detector.stream(step=0.08), recognizer.stream(pause=pause, commands=HOME, partials=False)]
    streams += [recognizer.stream(pause=pause, partials=partials) for partials in (True, False)]
    ends = [of_type(stream.feed(audio), "final")[-1].at for stream in streams]
    decoder, frames = (
        windows.WindowedDecoder(pipeline.model),
        np.split(audio, range(1280, len(audio), 1280)),
    )
    heard_at = [0.08 * count for count, frame in enumerate(frames, 1) if decoder.feed(frame)]
    assert ends == pytest.approx([heard_at[-1]] * 4)


def test_a_higher_threshold_ignores_a_faint_talker_and_hears_a_near_one(recognizer, corpus):
    faint = corpus.DATA / "cases/turns/faint-talker.flac"
    assert final_texts(events_of(recognizer.stream(partials=False), faint))
    stream = recognizer.stream(partials=False, activity=True, threshold=0.8)
    events = events_of(stream, faint, hiss(1), HELLO, hiss(0.3), faint)
    assert [event.type for event in events] == ["speech_start", "speech_end", "final"]
    assert events[-1].text.startswith(HELLO_TEXT)
    assert events[-1].at < (len(sound(faint, HELLO)) / RATE + 2.5)


def test_eagerness_scales_the_pause_that_follows_the_words(recognizer):
    streams = (
        recognizer.stream(pause="auto", partials=False, eagerness=e) for e in ("high", "medium", "low")
    )
    high, medium, low = (stream.feed(sound(WEATHER, hiss(2)))[0].at for stream in streams)
    assert (medium - high, low - medium) == pytest.approx((0.16, 1.2))  # a whole sentence has 0.4 s


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": 1.5}, "threshold must be from 0 to 1"),
        ({"threshold": float("nan")}, "threshold must be from 0 to 1"),
        ({"pause": "auto", "eagerness": "keen"}, "low, medium or high"),
        ({"eagerness": "low"}, "needs pause 'auto'"),
    ],
)
def test_other_mistakes_in_the_options_are_named(recognizer, options, message):
    with pytest.raises(speechseq.SpeechseqError, match=message):
        recognizer.stream(**options)


@pytest.mark.parametrize("pause", [None, "auto"])
def test_a_number_that_is_read_in_groups_is_one_turn(recognizer, corpus, pause):
    stream = recognizer.stream(pause=pause, partials=False)
    events = events_of(stream, corpus.DATA / "cases/turns/number-in-groups.opus")
    assert final_texts(events) == ["four one five two zero three seven nine six one"]


def test_music_starts_no_speech(recognizer, corpus):
    assert events_of(recognizer.stream(activity=True), corpus.DATA / "cases/turns/jazz.flac") == []


def test_speech_that_a_flush_cut_off_starts_no_new_turn(recognizer):
    stream = recognizer.stream(activity=True, partials=False)
    events = stream.feed(sound(HELLO)[: 3 * RATE // 2]) + stream.flush() + events_of(stream, silence(2))
    assert [event.type for event in events] == ["speech_start", "speech_end", "final"]


def test_a_pause_is_found_in_audio_that_no_step_took(recognizer):
    stream, command = recognizer.stream(step=2.56, pause=0.4, partials=False), sound(WAKE)[-3 * RATE // 4 :]
    assert len(final_texts(events_of(stream, command, silence(0.7), sound(HELLO)[:RATE]))) == 2


def test_a_long_pause_is_no_reason_to_cut(recognizer):
    events = events_of(recognizer.stream(pause=10, partials=False), HELLO, WEATHER, silence(11))
    assert final_texts(events) == [f"{HELLO_TEXT} {WEATHER_TEXT}"]


def test_a_cut_and_an_end_in_one_step_commit_each_word_once(recognizer):
    long = sound(HELLO, WEATHER, HELLO, WEATHER, sound(HELLO)[: 3 * RATE // 2])
    events = events_of(recognizer.stream(step=2.56, pause=0.5), long, hiss(0.8), WEATHER)
    assert committed_text(events).count("tomorrow will be cold") == 3
