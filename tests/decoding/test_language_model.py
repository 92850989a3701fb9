import gzip
import math

import pytest

from export.testbed.trigram import write_trigram
from speechseq.decoding.biasing.language_model import LanguageModel
from speechseq.errors import ModelError
from tests.decoding.test_hotwords import ctc_model_of, heard, text_in

SENTENCES = ["the cat sat", "the cat ran", "a cot fell", "a cot sat"] * 5


@pytest.fixture
def arpa(tmp_path):
    return write_trigram(SENTENCES, tmp_path / "model.arpa")


def scores(path, text="the cat fell"):
    model = LanguageModel(path)
    context, found = model.start, []
    for word in text.split():
        score, context = model.score(context, word)
        found.append(score)
    return found


def test_the_words_before_decide(arpa):
    assert text_in(heard("the cot", (5, "a", 1)), lm=arpa, lm_weight=0.5) == "the cat"
    assert text_in(heard("a cat sat", (3, "o", 1)), lm=arpa, lm_weight=0.5, beam=1) == "a cot sat"
    assert text_in(heard("the cot", (5, "a", 1)), lm=arpa, lm_weight=0) == "the cot"


@pytest.mark.parametrize(("bonus", "text"), [(0.5, "ab"), (2, "a b")])
def test_the_word_bonus(arpa, bonus, text):
    assert text_in(heard("a_b", (1, " ", 1)), lm=arpa, lm_weight=0, word_bonus=bonus) == text


def test_a_hotword_need_not_be_in_the_model(arpa):
    assert text_in(heard("the cat", (4, "k", 0.5)), lm=arpa, lm_weight=0.4, hotwords="Kat") == "the Kat"


@pytest.mark.parametrize("before", ["", "the", "the cat", "dog"])
def test_probabilities_add_up_to_one(arpa, before):
    words = {*" ".join(SENTENCES).split(), "</s>", "<unk>"}
    known = sum(math.exp(scores(arpa, f"{before} {word}")[-1]) for word in words - {"<unk>"})
    unknown = math.exp(scores(arpa, f"{before} x")[-1] + 1)  # less its one letter
    assert known + unknown == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("windows.arpa", lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")),
        ("notes.lm", lambda data: b"Made by a tool\n\n" + data.replace(b"\t", b" ")),
        ("small.arpa.gz", gzip.compress),
        ("capitals.arpa", lambda data: data.replace(b"cat", b"CAT").replace(b"the", b"The")),
    ],
)
def test_other_forms_score_the_same(arpa, name, change, capfd):
    (other := arpa.with_name(name)).write_bytes(change(arpa.read_bytes()))
    assert scores(other) == scores(arpa)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("text.arpa", lambda data: b"the cat sat", r"no line \\data\\ near its start"),
        ("cut.arpa", lambda data: data[: data.index(b"\\2-")], "End of file"),
        ("cut.gz", lambda data: gzip.compress(data)[:99], "ended before"),
        ("wide.arpa", lambda data: data.decode().encode("utf-16"), "utf-8"),
        ("missing.arpa", None, "No such file"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(arpa, name, change, cause):
    if change:
        arpa.with_name(name).write_bytes(change(arpa.read_bytes()))
    with pytest.raises(ModelError, match=f"{name} cannot be read as an ARPA language model: .*{cause}"):
        LanguageModel(arpa.with_name(name))


def test_other_settings_do_not_load_the_file_again(arpa):
    reader, expected = ctc_model_of(lm=arpa), sum(scores(arpa, "the cat"))
    arpa.unlink()
    changed = reader.using(reader.settings.changed({"hotwords": "dog", "lm_weight": 1, "word_bonus": 0}))
    assert changed.objective(heard("the cat"), "the cat") == pytest.approx(expected)
    without = changed.using(changed.settings.changed({"lm": None}))
    assert without.objective(heard("a"), "a") == pytest.approx(0)


def test_a_trigram_of_the_training_text(corpus, tmp_path):
    lm = write_trigram([clip.text for clip in corpus.clips("speech/train")], tmp_path / "train.arpa")
    log_probs = heard("one of thim said", (9, "e", 0.5))
    assert (text_in(log_probs), text_in(log_probs, lm=lm)) == ("one of thim said", "one of them said")
