"""The shipped tagger, on planted words."""

import random
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from itertools import pairwise

import numpy as np
import pytest

from speechseq.models.tagger.model import LONGEST_WINDOW_WORDS, load_tagger
from speechseq.pipeline.drafts import Draft, Ending, EnglishRule
from speechseq.pipeline.punctuation import Punctuation, with_names_kept
from speechseq.runtime.onnx_session import OnnxSession
from speechseq.text.fillers import without_fillers
from tests.runtime.fake_card import FakeCard

TALK = (
    "when did the pain start | it started on monday when i was in london | um i think it is worse at night | "
    "have you taken anything for it | no i have not | "
)


def drafts(said):
    """ "|" is a pause of 1.2 s."""
    words, time = [], 0.0
    for text in said.split():
        if text != "|":
            words.append(Draft(text, time, time + 0.24, 1.0))
        time += 1.2 if text == "|" else 0.32
    return words


def punctuate(*parts):
    stage = Punctuation(load_tagger())
    words = [word for part in parts for word in stage.process(part)] + stage.flush(Ending.END)
    return " ".join(word.word for word in words)


def test_talk_gets_its_marks_and_capitals():
    assert punctuate(drafts(TALK)) == (
        "When did the pain start? It started on Monday when I was in London. "
        "Um, I think it is worse at night. Have you taken anything for it? No, I have not."
    )


def test_what_the_rules_have_written_keeps_its_form():
    said = "ann@example.org is mine | we meet at 9 a.m. | it costs $25 | iPhone sales rose by 3.5%"
    assert punctuate(drafts(said)) == (
        "ann@example.org is mine. We meet at 9 a.m. It costs $25. iPhone sales rose by 3.5%."
    )


@pytest.mark.parametrize("seed", range(3))
def test_the_text_does_not_depend_on_how_the_words_came(seed):
    words = drafts(7 * TALK)
    cuts = [0, *sorted(random.Random(seed).sample(range(len(words)), 9)), len(words)]
    assert punctuate(*(words[start:end] for start, end in pairwise(cuts))) == punctuate(words)


@pytest.mark.parametrize("word", ["a", "x" * 500, "1234567890" * 9, "Привет", "🙂", "...", "zqxjkvw"])
def test_no_word_is_lost_however_odd(word):
    assert len(punctuate(drafts(f"{word} " * 2 * LONGEST_WINDOW_WORDS)).split()) == 2 * LONGEST_WINDOW_WORDS


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("take vitamin a a few times a week", "take vitamin A a few times a week"),
        ("we need a a new one", "we need a new one"),
        ("and i i think so", "and i think so"),
    ],
)
def test_a_letter_that_is_a_name_is_no_stutter(said, left):
    words = EnglishRule(without_fillers).process(with_names_kept(load_tagger(), drafts(said)))
    assert [word.word for word in words] == left.split()


def test_on_a_card_it_gives_the_same_in_floats(monkeypatch):
    words = TALK.replace("| ", "").split()
    on_cpu, _ = load_tagger().tag(words, pauses := [0.08] * (len(words) - 1)), FakeCard(monkeypatch)
    np.testing.assert_allclose(load_tagger.__wrapped__(cuda=True).tag(words, pauses), on_cpu, atol=0.15)


def test_windows_that_wait_for_the_card_share_a_call_and_get_their_own_tags(monkeypatch):
    FakeCard(monkeypatch)
    tagger, words = load_tagger.__wrapped__(cuda=True), TALK.replace("| ", "").split()
    windows = [(words[:count], [0.3] * (count - 1)) for count in (9, 1, 30, 5)]
    alone, sizes, run = [tagger.tag(*window) for window in windows], [], OnnxSession.run

    def run_once_the_rest_wait(session, inputs):
        sizes.append(len(inputs["pieces"]))
        deadline = time.monotonic() + 60
        while sum(sizes) + tagger.queue.depth < len(windows) and time.monotonic() < deadline:
            time.sleep(0.001)
        return run(session, inputs)

    monkeypatch.setattr(OnnxSession, "run", run_once_the_rest_wait)
    with ThreadPoolExecutor(len(windows)) as threads:
        together = list(threads.map(lambda window: tagger.tag(*window), windows))
    assert sizes == [1, 3]
    for tags, expected in zip(together, alone, strict=True):
        np.testing.assert_allclose(tags, expected, atol=1e-4)


def test_it_uses_the_cpu_if_the_card_refuses_it(monkeypatch, caplog):
    FakeCard(monkeypatch).has_driver = False
    assert load_tagger.__wrapped__(cuda=True) is load_tagger()
    assert "The tagger runs on the CPU" in caplog.text


def test_it_takes_at_most_20_mb():
    folder = files("speechseq.models.tagger")
    assert sum(len(file.read_bytes()) for file in folder.iterdir() if file.is_file()) <= 20e6
