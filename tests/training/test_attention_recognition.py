import json
import time
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import speechseq
from speechseq.audio.chunking import DEFAULT_CHUNKING
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.errors import SpeechseqError
from speechseq.evaluation.datasets import Utterance
from speechseq.models.attention.network import SpeechStates
from speechseq.progress import no_progress
from speechseq.training.attention.aligned_speech import Aligned, aligned_chunks
from speechseq.training.attention.task import AttentionTaskOptions, _forward, joint_loss
from speechseq.training.tasks import run_task
from tests.support import HELLO, WAKE, WEATHER, planted
from tests.training.planted_speech import BLANK, TOKENS, example, trained


def test_the_alignment_is_ctcs_and_a_part_keeps_its_own_tokens():
    log_probs = planted("_\u2581aa_b__\u2581c_", TOKENS)
    vocabulary = Vocabulary(TOKENS, BLANK)
    model = SimpleNamespace(chunking=DEFAULT_CHUNKING, vocabulary=vocabulary, encode=lambda _: log_probs)
    [whole] = aligned_chunks(model, Utterance(HELLO, "Ab - c!"))
    assert whole.tokens == [0, 1, 2, 0, 3]
    assert [np.flatnonzero(row).tolist() for row in whole.alignment()] == [[1], [2, 3], [5], [8], [9], [11]]
    part = whole.part(3, 8)
    assert part.tokens == [1, 2]
    assert [np.flatnonzero(row).tolist() for row in part.alignment()] == [[0], [2], [5]]


def test_a_frames_place_counts_tokens_and_not_time():
    states = SpeechStates(torch.nn.Embedding(len(TOKENS), 37), BLANK)
    found = states(torch.from_numpy(planted("_aa_ab__", TOKENS))[None])[0].detach()
    longest_wave = found[:, 4 + 15].asin() * 400 / (2 * np.pi)
    np.testing.assert_allclose(longest_wave, [0, 1, 1, 1, 2, 3, 3, 3, 4], atol=0.01)
    assert found[:, -1].tolist() == [1, 0, 0, 1, 0, 0, 1, 1, 0]


def test_the_joint_loss_adds_ctc_over_every_path():
    network, chosen = trained(0), [Aligned(planted("a_", TOKENS), np.array([1, 2]), [1])]
    first, second = _forward(network, chosen)[2][0].exp()
    paths = first[1] * second[BLANK] + first[BLANK] * second[1] + first[1] * second[1]
    added = joint_loss(network, chosen, AttentionTaskOptions(ctc=0.5)) - joint_loss(
        network, chosen, AttentionTaskOptions(ctc=0)
    )
    assert added.item() == pytest.approx(-0.5 * paths.log().item() / 2, rel=1e-4)  # a token and the end


@pytest.mark.parametrize(("steps", "context"), [(0, "general"), (150, "additive")])
@pytest.mark.slow
def test_it_looks_where_ctc_points_from_the_start_or_learns_to(steps, context):
    random = np.random.default_rng(1)
    unseen = [example(random) for _ in range(50)]
    decoded, targets, _ = _forward(trained(steps, context=context), unseen)
    assert (decoded.logits.argmax(1) == targets[targets >= 0]).float().mean() > 0.9
    on_target = [
        marks[row, weights[row].argmax()]
        for marks, weights in zip(map(Aligned.alignment, unseen), decoded.weights, strict=True)
        for row in range(len(marks))
    ]
    assert np.mean(on_target) > 0.9


@pytest.mark.slow
def test_a_run_skips_what_it_cannot_use_and_gives_a_model(tiny_exports, tmp_path, caplog):
    (tmp_path / "broken.wav").write_text("no sound")
    texts = [
        (HELLO, "a cab"),
        (WAKE, "be"),
        (WEATHER, "far too long " * 40),
        (HELLO, "привет"),
        ("broken.wav", "a"),
    ]
    lines = (json.dumps({"audio": str(audio), "text": text}) + "\n" for audio, text in texts)
    (tmp_path / "all.jsonl").write_text("".join(lines))
    flags = {"task": "attention", "data": tmp_path / "all.jsonl", "model": str(tiny_exports["int8"].path)}
    said = run_task(None, flags | {"steps": 3, "threads": 1}, tmp_path / "out", no_progress, time.monotonic())
    assert "next tokens right" in said[0]
    for cause in ("too long for its audio", "cannot be spelt", "broken.wav: not audio"):
        assert cause in caplog.text
    assert -100 < speechseq.load(tmp_path / "out", device="cpu", plain=True).score(HELLO, "a cab") < 0
    with pytest.raises(SpeechseqError, match="is not a CTC model"):
        run_task(None, flags | {"model": str(tmp_path / "out")}, tmp_path / "next", no_progress, 0)
