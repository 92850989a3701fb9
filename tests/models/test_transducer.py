"""Against `transformers`, on random weights. `benchmarks.models.transducer` compares the real ones."""

from itertools import pairwise

import numpy as np
import onnx
import pytest
import torch
from transformers import ParakeetFeatureExtractor

import speechseq
from export.testbed.random_models import random_transducer
from speechseq.audio.chunking import ChunkingOptions, cut_into_chunks
from speechseq.audio.spectrogram import mel_power
from speechseq.models.agreement import measure_agreement
from speechseq.models.families import STORE
from speechseq.models.parakeet.family import PARAKEET_TDT
from speechseq.models.parakeet.features import plain_features, transducer_features
from speechseq.pipeline.loading import load_pipeline
from speechseq.pipeline.reading import chunks_of
from speechseq.pipeline.seams import FRAMES_AFTER
from speechseq.pipeline.stages import Pipeline
from speechseq.progress import no_progress
from speechseq.store import tracing
from speechseq.store.checkpoint import Checkpoint
from speechseq.store.kinds import NetworkKind
from tests.conftest import TINY
from tests.support import HELLO, RATE, hiss, silence, sound


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transducer")
    reference = random_transducer(folder, **TINY | {"num_hidden_layers": 1})
    checkpoint = Checkpoint(folder)
    for graph in PARAKEET_TDT.graphs:  # traced once for both precisions
        signature = PARAKEET_TDT.signature(PARAKEET_TDT.config_from(checkpoint.config), graph)
        onnx.save(tracing.trace(signature), folder / f"{graph}.onnx")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(NetworkKind, "shipped_graph", lambda _, __, graph: folder / f"{graph}.onnx")
        converted = STORE.write_converted(checkpoint, "tiny", folder / "onnx", "float32", no_progress)
        STORE.write_converted(checkpoint, "tiny", folder / "half", "float16", no_progress)
    return reference, load_pipeline(converted.path, device="cpu").model, converted


def test_greedy_tokens_and_times_whole_or_in_parts(models):
    reference, model, _ = models
    features = np.random.default_rng(0).standard_normal((800, 128), np.float32)
    theirs = reference.generate(input_features=torch.from_numpy(features[None]), max_new_tokens=400)
    tokens, durations = theirs.sequences[0, 1:].tolist(), theirs.durations[0, 1:].numpy()
    frames = (np.cumsum(durations) - durations).tolist()
    expected = [pair for pair in zip(tokens, frames, strict=True) if pair[0] != model.vocabulary.blank]
    assert 10 < len(expected) < len(tokens) < 400
    assert len(set(tokens)) > 2 and set(durations) == {0, 1, 2, 3, 4}
    [encoded] = model.encoder.encode([features])
    for parts in ([encoded], np.split(encoded, [1, 1, 2, 40, 41])):
        search = model.new_search(0)
        for part in parts:
            search.fork().feed(part[::-1])  # leaves no trace
            search.feed(part)
        assert [(spike.token, spike.start) for spike in search.hypotheses()[0].spikes] == expected


@pytest.mark.parametrize(
    ("setting", "model"),
    [
        ({"beam": 2}, "ctc"),
        ({"non_word_cost": 1}, "ctc"),
        ({"language": "ja"}, "whisper"),
        ({"task": "translate"}, "whisper"),
    ],
)
def test_what_it_cannot_do_names_a_model_that_can(models, setting, model):
    recognizer = speechseq.Recognizer(Pipeline(models[1])).using(language="French")
    with pytest.raises(speechseq.SpeechseqError, match=f"use --model .*{model}"):
        recognizer.using(**setting)


def test_the_converted_folder_agrees_with_torch(models):
    folder = models[2]
    chunks = list(cut_into_chunks([sound(HELLO)], ChunkingOptions(mel_bands=128)))
    on_torch = load_pipeline(folder.path.parent, device="cpu", backend="torch").model
    agreement = measure_agreement(on_torch, models[1], chunks)
    assert agreement.predictions > 10
    assert agreement.largest_difference < 1e-3


def test_the_decoder_of_a_float16_folder_is_int8_inside(models):
    folder = models[2].path.with_name("half")
    for name, is_int8 in ("model", False), ("predictor", True), ("joint", True):
        graph = onnx.load(folder / f"{name}.onnx").graph
        assert any(node.op_type == "DynamicQuantizeMatMul" for node in graph.node) == is_int8
        assert graph.input[1 if is_int8 else 0].type.tensor_type.elem_type == onnx.TensorProto.FLOAT16
    chunks = list(cut_into_chunks([sound(HELLO)], ChunkingOptions(mel_bands=128)))
    half = load_pipeline(folder, device="cpu").model
    assert measure_agreement(models[1], half, chunks).largest_difference < 0.05


@pytest.mark.parametrize("hotwords", [(), ["cab"]])
def test_no_chunk_begins_in_mid_word_for_an_overlap(models, hotwords):
    model = models[1].using(models[1].settings.changed({"hotwords": hotwords}))
    unbroken = np.tile(sound(HELLO)[RATE // 2 : 3 * RATE], 16)
    chunks = list(chunks_of([unbroken + hiss(40, 0.02)], model))
    assert len(chunks) > 2
    for first, second in pairwise(chunks):
        assert second.frames.start == first.cut
        assert first.frames.stop == first.cut + (FRAMES_AFTER if hotwords else 0)


def test_ordinary_audio_gets_the_features_of_transformers():
    samples = sound(HELLO)[: 40 * 1280] + hiss(3.2)
    theirs = ParakeetFeatureExtractor(feature_size=128)(samples, sampling_rate=RATE)["input_features"][0]
    np.testing.assert_allclose(transducer_features(mel_power(samples, 128)), theirs[:320], atol=0.01)


def test_faint_audio_and_digital_silence_are_still_anchored():
    samples = sound(HELLO)[: 40 * 1280] + hiss(3.2)
    for odd in (samples / 1000, sound(samples, silence(0.8))):
        power = mel_power(odd, 128)
        np.testing.assert_array_equal(transducer_features(power), plain_features(power))
