import time
from pathlib import Path

import numpy as np
import pytest
import torch

from speechseq.decoding.attention import Strategy
from speechseq.errors import SpeechseqError
from speechseq.progress import no_progress
from speechseq.seq2seq.subwords import Subwords
from speechseq.seq2seq.training.sentence_pairs import Pair, examples_of, read_pairs
from speechseq.seq2seq.translator import Translator
from speechseq.training.tasks import run_task

FRENCH = ["un chat noir", "un chien rouge", "l'été, un chat rouge !"]
ENGLISH = ["a black cat", "a red dog", "in summer, a red cat!"]
LINKS = ["0-0 2-1 1-2", "0-0 2-1 1-2", "0-0 0-1 1-2 3-3 2-4"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in ("fr", FRENCH), ("en", ENGLISH), ("links", LINKS):
        Path(name).write_text("\n".join(lines), encoding="utf-8")
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def train(folder, **keys):
    usual = {"task": "translate", "data": "fr", "target": "en", "width": 16, "steps": 40, "threads": 1}
    usual |= {"dropout": 0, "learning_rate": 0.03, "mixed_precision": False}
    return run_task(None, usual | keys, Path(folder), no_progress, time.monotonic())


def translated(folders, text):
    sentence = Translator([Path(folder) for folder in folders]).encode(text)
    return sentence, sentence.translate(Strategy(beam=3))


@pytest.mark.slow
def test_both_directions_learn_their_pairs_and_links_and_form_an_ensemble():
    train("both", alignment="links", guided_alignment=1, symmetry=0.1)
    sentence, found = translated(["both"], FRENCH[0])
    assert sentence.targets.text(found.tokens) == ENGLISH[0]
    assert sentence.links(found.tokens) == [(0, 0), (2, 1), (1, 2)]
    sentence, found = translated(["both/opposite"], ENGLISH[2])
    assert sentence.targets.text(found.tokens) == FRENCH[2]

    said = train("fixed", context="none", reverse_source=True, validation_data="fr", validation_target="en")
    alone = [translated(["fixed"], text)[1] for text in FRENCH]
    # The runner must reverse the source as training did.
    perplexity = np.exp(-np.mean([p for candidate in alone for p in candidate.log_probs]))
    assert float(said[0].split()[-1]) == pytest.approx(perplexity, abs=0.01)
    mean = np.mean([translated(["both"], FRENCH[1])[1].log_probs, alone[1].log_probs], axis=0)
    np.testing.assert_allclose(translated(["both", "fixed"], FRENCH[1])[1].log_probs, mean, atol=1e-5)
    with pytest.raises(SpeechseqError, match="cannot form an ensemble"):
        Translator([Path("both"), Path("both/opposite")])


def test_files_from_windows_and_blank_lines_give_the_same_pairs(caplog):
    clean = read_pairs(Path("fr"), Path("en"), Path("links"))
    for name, lines in ("fr", ["seul", *FRENCH, "", ""]), ("en", ["", *ENGLISH]), ("links", ["", *LINKS, ""]):
        Path(name).write_text("\r\n".join(lines), encoding="utf-8-sig", newline="")
    assert read_pairs(Path("fr"), Path("en"), Path("links")) == clean
    assert "skipped 1 pairs with one side blank, first on line 1" in caplog.text


def test_a_link_between_words_joins_all_their_subwords():
    letters = Subwords.learn(["abc"], 1)
    [example] = examples_of([Pair("a bc", "c a", [(1, 0)])], letters, letters)
    assert example.links == [(2, 0), (2, 1), (3, 0), (3, 1), (4, 0), (4, 1)]


@pytest.mark.parametrize(
    ("links", "keys", "message"),
    [
        ("0-0\n0:1\n\n", {"alignment": "links", "guided_alignment": 1}, "links, line 2: '0:1' is not a link"),
        ("3-3\n\n\n", {"alignment": "links", "guided_alignment": 1}, "line 1: 3-3 lies outside"),
        ("a\nb\n", {"target": "links"}, "links, line 3: the line counts differ"),
        ("\n\n\n", {"target": "links"}, "no pair of sentences"),
        ("", {"guided_alignment": 1}, "go together"),
        ("", {"context": "none", "coverage": 1}, "'coverage' needs attention"),
        ("", {"reverse_source": True}, "goes only with"),
        ("", {"fertility": 2}, "set 'coverage' too"),
        ("", {"dropout": 1}, "below 1"),
    ],
)
def test_bad_data_or_settings_get_one_line_and_leave_nothing(links, keys, message):
    Path("links").write_text(links)
    with pytest.raises(SpeechseqError, match=message):
        train("model", **keys)
    assert not Path("model").exists()
