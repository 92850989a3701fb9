import io
import itertools

import numpy as np
import pytest

import speechseq
from export.testbed import ordinary_audio
from export.testbed.conditions import whispered
from speechseq.audio.chunking import cut_into_chunks
from tests.support import (
    HELLO,
    HELLO_TEXT,
    RATE,
    WEATHER,
    WEATHER_TEXT,
    hiss,
    silence,
    sound,
)


def text_of(recognizer, samples):
    return recognizer.transcribe(samples, sample_rate=RATE).text


def test_a_path_an_open_file_and_samples_give_one_result(recognizer):
    expected = recognizer.transcribe(str(HELLO))
    assert expected.text == HELLO_TEXT
    assert recognizer.transcribe(io.BytesIO(HELLO.read_bytes())) == expected
    assert recognizer.transcribe((sound(HELLO) * 2**15).astype(np.int16), sample_rate=RATE) == expected
    with pytest.raises(speechseq.AudioError, match="sample_rate"):
        recognizer.transcribe(sound(HELLO))


def test_words_are_timed_in_order_and_stay_out_of_pauses(recognizer):
    first = sound(silence(2), HELLO)
    transcript = recognizer.transcribe(sound(first, silence(3), WEATHER), sample_rate=RATE)
    assert [segment.text for segment in transcript.segments] == [HELLO_TEXT, WEATHER_TEXT]
    hello, weather = transcript.segments
    assert 1.9 < hello.start < 2.4
    assert hello.end <= len(first) / RATE + 0.1 < weather.start - 2.8
    assert all(a.start < a.end <= b.start for a, b in itertools.pairwise(transcript.words))
    assert all(0.5 < word.probability <= 1 for word in transcript.words)


def test_speech_under_louder_hiss_gives_some_words(recognizer):
    assert "your computer" in text_of(recognizer, sound(HELLO) + hiss(5, 0.15)[: len(sound(HELLO))])


def test_the_n_best_are_distinct_and_ranked(recognizer):
    [segment] = recognizer.transcribe(
        sound(HELLO) + hiss(5, 0.07)[: len(sound(HELLO))], sample_rate=RATE, nbest=3
    ).segments
    texts, scores = zip(*((other.text, other.log_probability) for other in segment.alternatives), strict=True)
    assert (texts[0], len(set(texts)), list(scores)) == (segment.text, 3, sorted(scores, reverse=True))


@pytest.mark.parametrize("change", ordinary_audio.CHANGES)
def test_ordinary_changes_to_real_speech_cost_little(recognizer, corpus, change):
    assert ordinary_audio.wer_after(recognizer, change, utterances=12) < 7


@pytest.mark.parametrize("change", ordinary_audio.CHANGES)
def test_ordinary_changes_to_synthetic_speech_cost_nothing(recognizer, change):
    assert text_of(recognizer, ordinary_audio.CHANGES[change](sound(HELLO))) == HELLO_TEXT


@pytest.mark.parametrize("samples", [silence(0), silence(0.001), silence(5), hiss(5), hiss(5, level=0.3)])
def test_no_speech_gives_no_text(recognizer, samples):
    assert text_of(recognizer, samples) == ""


def test_noises_give_no_text(recognizer, corpus):
    assert set(ordinary_audio.texts_for_noises(recognizer)) == {""}


def test_tightly_trimmed_digits(recognizer, corpus):
    assert ordinary_audio.share_of_digits_right(recognizer) >= 0.8


def test_a_faint_whisper_after_loud_speech_is_kept(recognizer, corpus):
    whisper = 0.02 * whispered(sound(WEATHER))
    samples = sound(HELLO, silence(5), whisper, silence(3))
    text = text_of(recognizer, samples + hiss(len(samples) / RATE, 1e-4))
    assert corpus.wer([f"{HELLO_TEXT} {WEATHER_TEXT}"], [text]) < 15


def test_no_word_is_lost_or_doubled_at_cuts(recognizer):
    text = text_of(recognizer, sound(*[HELLO, WEATHER] * 5))
    assert text == " ".join([HELLO_TEXT, WEATHER_TEXT] * 5)


def test_real_speech_as_one_long_file(recognizer, corpus):
    samples, text = corpus.joined(corpus.clips("speech/clean")[:16])
    assert corpus.wer([text], [text_of(recognizer, samples)]) < 5


def test_ten_minutes_without_a_pause_are_cut_as_they_come():
    chunks = cut_into_chunks(itertools.repeat(sound(HELLO)))  # endless
    taken = list(itertools.takewhile(lambda chunk: chunk.start < 600, chunks))
    assert all(a.end == b.start for a, b in itertools.pairwise(taken))
    assert max(chunk.end - chunk.start for chunk in taken) <= 16
