"""The stored decoder learnt from `tests/training/planted_speech.py`. Its recogniser is named "tiny"."""

import json
import math
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import speechseq
from speechseq.decoding.likelihood import text_log_prob
from speechseq.evaluation.attribution import attribute
from speechseq.evaluation.datasets import Utterance
from speechseq.evaluation.report.exhibits import exhibit
from speechseq.evaluation.running import run_files
from speechseq.pipeline.loading import load_pipeline
from tests.planted_models import chunk_at
from tests.support import HELLO, final_texts, planted, started
from tests.training.planted_speech import TOKENS

MODEL = Path(__file__).with_name("attention-format-1")
CHUNK = chunk_at(100)
SAID = planted("_ b_aa_d__ c_a_b_".replace(" ", TOKENS[0]), TOKENS)


@pytest.fixture
def load(tiny_exports, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(tiny_exports["int8"].path, "tiny")
    return lambda model=MODEL, **settings: load_pipeline(model, device="cpu", plain=True, **settings)


@pytest.mark.parametrize("settings", [{}, {"beam": 1}, {"temperature": 0.3}, {"ensemble": MODEL}])
def test_each_search_reads_the_words_at_their_frames(load, settings):
    words = load(**settings).model.decode(CHUNK, SAID).words
    assert [word[:3] for word in words] == [("bad", 102, 108), ("cab", 111, 116)]


def test_a_given_text_scores_as_it_does_in_the_search(load):
    model = load(alpha=0).model
    best, second = model.decode(CHUNK, SAID, nbest=2).alternatives
    assert best.text == "bad cab" != second.text
    assert model.objective(SAID, "Bad, cab.") == pytest.approx(best.log_probability, abs=1e-3)
    assert model.objective(SAID, "bad cub") < best.log_probability - 2
    assert model.objective(SAID, "плохо") == -math.inf


def test_rescoring_ranks_ctcs_texts_by_both_scores(load):
    doubtful = SAID.copy()
    doubtful[13, [1, 21]] = np.log([0.55, 0.45])  # a or u
    alone = load(alpha=0).model
    found = alone.using(alone.settings.changed({"ctc_weight": 0.25})).decode(CHUNK, doubtful, nbest=2)
    expected = {
        text: 0.25 * text_log_prob(doubtful, text, alone.vocabulary) + 0.75 * alone.objective(doubtful, text)
        for text in ("bad cab", "bad cub")
    }
    assert {a.text: a.log_probability for a in found.alternatives} == pytest.approx(expected, abs=0.01)
    assert " ".join(word.text for word in found.words) == max(expected, key=expected.get)


def test_the_decoder_can_overrule_ctc(load, monkeypatch):
    doubtful = SAID.copy()
    doubtful[13, [1, 21]] = np.log([0.4, 0.6])
    pipeline = load()
    bind = pipeline.model.members[0].bind
    monkeypatch.setattr(pipeline.model.members[0], "bind", lambda _: bind(SAID))
    for weight, word in (1, "cub"), (0.5, "cab"):
        assert pipeline.changed(ctc_weight=weight).model.decode(CHUNK, doubtful).words[1].text == word


def test_it_streams_and_is_evaluated(load, monkeypatch):
    pipeline = load()
    monkeypatch.setattr((model := pipeline.model).ctc("test").encoder, "encode", lambda chunks: [SAID])
    assert set(final_texts(speechseq.Recognizer(pipeline).listen(HELLO))) == {"bad cab"}
    [outcome] = run_files(pipeline, [Utterance(HELLO, "bad cub")]).outcomes
    assert [finding.cause for finding in attribute(model, outcome, "basic")] == ["model"]
    assert b">attention<" in exhibit(model, outcome).svg
    sizes = [file.stat().st_size for folder in (MODEL, Path("tiny")) for file in folder.iterdir()]
    assert model.size_in_bytes() == sum(sizes)


def test_it_transcribes_and_draws_without_torch(load):
    np.save("said.npy", SAID)  # in place of what the random network hears
    code = """import sys, numpy; sys.modules['torch'] = None
from speechseq.runtime.scheduling import Encoder; Encoder.encode = lambda *_: [numpy.load('said.npy')]
from speechseq.cli.main import main; main()"""
    flags = ["--model", MODEL, "--plain", "--attention", "map.png"]
    with started("transcribe", HELLO, *flags, command=[sys.executable, "-c", code]) as process:
        assert process.communicate() == ("bad cab\n", "")
    assert Path("map.png").read_bytes().startswith(b"\x89PNG")


def test_what_cannot_work_says_why(load):
    manifest = shutil.copytree(MODEL, Path("moved")) / "attention.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"settings": {"model": "./gone"}}))
    for settings, cause in [
        ({"model": "moved"}, "moved needs the recogniser that it was trained on"),
        ({"ensemble": "moved"}, "moved was trained on another recogniser"),
        ({"ensemble": "tiny"}, "tiny is not a model that 'speechseq train' made"),
        ({"hotwords": "cab"}, "cannot take hotwords"),
        ({"ctc_weight": 0.5, "temperature": 1}, "rescoring does not sample"),
        ({"ctc_weight": 2}, "must be from 0 to 1"),
        ({"model": "tiny", "ctc_weight": 0.5}, "tiny cannot rescore"),
    ]:
        with pytest.raises(speechseq.SpeechseqError, match=cause):
            load(**settings)
