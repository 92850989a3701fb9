import hashlib
import re
import tracemalloc
from pathlib import Path

import kaldi_native_fbank as kaldi
import numpy as np
import onnx
import pytest
import soxr
from onnx import TensorProto, helper

from speechseq.errors import ModelError
from speechseq.models.speakers import segmentation
from speechseq.models.speakers.assignment import assign, match_voices
from speechseq.models.speakers.clustering import Embeddings, cluster
from speechseq.models.speakers.embedder import Embedder
from speechseq.models.speakers.features import FilterBanks
from speechseq.models.speakers.loading import EMBEDDER, SEGMENTATION, SpeakerModels
from speechseq.models.speakers.segmentation import (
    Links,
    SegmentedWindow,
    SpeechStretch,
    find_links,
    find_stretches,
)
from speechseq.models.speakers.sittings import join_sittings
from speechseq.models.speakers.spectra import CELL_FRAMES, Spectra
from speechseq.pipeline.attribution import Speakers
from speechseq.pipeline.speakers import run_to_end
from speechseq.progress import no_progress
from speechseq.runtime.onnx_session import OnnxSession
from speechseq.runtime.session import DeviceMemoryError
from speechseq.store import downloads, hub
from tests.runtime.fake_card import FakeCard
from tests.support import HELLO, RATE, WAKE, WEATHER, hiss, silence, sound
from tests.two_voices import conversation, deeper

NO_LINKS = Links(np.zeros((0, 2), np.intp), np.zeros(0, np.float32), np.zeros(0, np.float32))


def kaldi_filter_banks(samples, bands, window):
    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.frame_opts.window_type = 0, window
    options.mel_opts.num_bins, options.mel_opts.high_freq = bands, 0
    reference = kaldi.OnlineFbank(options)
    reference.accept_waveform(RATE, samples.tolist())
    return np.array([reference.get_frame(index) for index in range(reference.num_frames_ready)])


@pytest.mark.parametrize(
    ("bands", "window", "scale"), [(80, "povey", 1), (80, "hamming", 2**15), (40, "povey", 1)]
)
def test_filter_banks_are_kaldis(bands, window, scale):
    samples = sound(silence(0.1), HELLO) * scale
    expected = kaldi_filter_banks(samples, bands, window)
    np.testing.assert_allclose(FilterBanks(bands, window).compute(samples), expected, atol=0.02)


def write_embedder(path, name="x", shape=("N", "T", 80), axes=(1,), **metadata):
    """Its embedding is each band's highest value."""
    node = helper.make_node("ReduceMax", [name], ["embedding"], axes=axes, keepdims=0)
    given = helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)
    graph = helper.make_graph([node], "embedder", [given], [helper.make_empty_tensor_value_info("embedding")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(
    ("described", "bands", "window", "scale"),
    [
        ({"framework": "3d-speaker"}, 80, "povey", 1),
        ({"framework": "wespeaker"}, 80, "hamming", 2**15),
        ({"name": "feats"}, 80, "hamming", 2**15),
        ({"name": "feature", "shape": (1, "T", 64)}, 64, "povey", 1),
        ({"shape": ("N", "T", "F")}, 80, "povey", 1),
    ],
)
def test_an_embedder_gets_the_features_that_it_was_trained_on(tmp_path, described, bands, window, scale):
    samples = sound(silence(0.1), HELLO)
    features = kaldi_filter_banks(samples * scale, bands, window)
    expected = (features - features.mean(axis=0)).max(axis=0)
    embedding = Embedder(write_embedder(tmp_path / "e.onnx", **described)).embed(samples[None])[0]
    np.testing.assert_allclose(embedding, expected / np.linalg.norm(expected), atol=1e-3)


@pytest.mark.parametrize(
    ("described", "message"),
    [
        ({"framework": "nemo"}, "not a WeSpeaker or 3D-Speaker"),
        ({"shape": ("N", "samples")}, "not a WeSpeaker or 3D-Speaker"),
        ({"shape": (1, 200, 80)}, "any frames"),
        ({"sample_rate": "8000"}, "8000 Hz"),
        ({"axes": (0,)}, "not one vector"),
    ],
)
def test_another_kind_of_network_is_refused(tmp_path, described, message):
    with pytest.raises(ModelError, match=message):
        Embedder(write_embedder(tmp_path / "e.onnx", **described))


def test_a_failed_download_says_where_to_get_the_file_and_where_to_put_it(monkeypatch, tmp_path):
    content = downloads.fetch_file(SEGMENTATION, no_progress).read_bytes()

    def refuse(*_, **__):
        raise OSError("403 Forbidden\nand more")

    monkeypatch.setenv("SPEECHSEQ_CACHE", str(tmp_path))
    monkeypatch.setattr(hub.hub, "try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(hub.hub, "get_hf_file_metadata", refuse)
    with pytest.raises(ModelError, match=f"^{EMBEDDER.repository} .*403 Forbidden.* --speaker-model$"):
        SpeakerModels().load(None)
    with pytest.raises(ModelError) as failure:
        downloads.fetch_file(SEGMENTATION, no_progress)
    url, place = re.search(r"get (\S+) by other means, and save it as (.+)", str(failure.value)).groups()
    assert url.endswith(f"/{SEGMENTATION.repository}/resolve/{SEGMENTATION.revision}/{SEGMENTATION.name}")
    Path(place).parent.mkdir(parents=True)
    Path(place).write_bytes(content)
    assert downloads.fetch_file(SEGMENTATION, no_progress) == Path(place)


def test_a_download_must_be_the_pinned_file():
    path = downloads.fetch_file(SEGMENTATION, no_progress)
    assert hashlib.sha256(path.read_bytes()).hexdigest() == SEGMENTATION.sha256
    with pytest.raises(ModelError, match="damaged"):
        downloads.fetch_file(SEGMENTATION._replace(sha256=EMBEDDER.sha256), no_progress)


def plant_windows(frames, *spans):
    """What a perfect network would say of (start, end, person), in a new order in each window."""
    sets = [set(), {0}, {1}, {2}, {0, 1}, {0, 2}, {1, 2}]
    windows = []
    for turn, first in enumerate(segmentation.place_windows(frames * segmentation.FRAME_SAMPLES)):
        times = range(first, first + segmentation.WINDOW_FRAMES)
        active = [{(who + turn) % 3 for start, end, who in spans if start <= at < end} for at in times]
        windows.append(SegmentedWindow(first, np.eye(7, dtype=np.float32)[list(map(sets.index, active))]))
    return windows


def test_stretches_cross_windows_and_are_cut_at_changes_and_pauses_and_where_they_are_long():
    windows = plant_windows(1300, (130, 300, 0), (300, 470, 1), (450, 620, 0), (700, 1100, 0))
    stretches = find_stretches(windows, 1300, lambda start, end: start + 150)
    assert [(start, end, solo.sum()) for start, end, solo in stretches] == [
        (130, 300, 170),
        (300, 470, 150),
        (450, 620, 150),
        (700, 850, 150),
        (850, 1000, 150),
        (1000, 1100, 100),
    ]
    links = find_links(windows, stretches)
    different = {tuple(pair) for pair in links.pairs[links.different > 0].tolist()}
    assert different == {(0, 1), (1, 2), (1, 3), (1, 4)}
    assert [0, 2] in links.pairs[links.same > 0].tolist()


def measure_spectra(*parts):
    """Of noises of (frames, colour), all taken for speech."""
    random, size = np.random.default_rng(0), segmentation.FRAME_SAMPLES
    noises = [np.convolve(random.normal(0, 0.1, n * size), [1, colour], "same") for n, colour in parts]
    samples = np.concatenate(noises, dtype=np.float32)
    spectra = Spectra(segmentation.count_frames(len(samples)))
    padded = np.pad(samples, (0, segmentation.WINDOW_SAMPLES))
    for window in plant_windows(len(samples) // size, (0, len(samples), 0)):
        spectra.measure(window, padded[window.first_frame * size :][: segmentation.WINDOW_SAMPLES])
    return spectra


@pytest.mark.parametrize("change", [500, 590, 700])
def test_a_long_run_is_cut_where_its_sound_changes(change):
    spectra = measure_spectra((change, 0.5), (1301 - change, -0.5))
    assert abs(spectra.find_cut(420, 780) - change) <= 2 * CELL_FRAMES


def plant_embeddings(people, seconds, likeness=0.3, seed=0):
    """Voices whose cosines are `likeness`, under the noise of that much speech."""
    random, seconds = np.random.default_rng(seed), np.array(seconds, np.float32)
    common, *own = random.standard_normal((max(people) + 2, 192))
    voices = likeness**0.5 * common + (1 - likeness) ** 0.5 * np.array(own)
    vectors = voices[people] + random.standard_normal((len(people), 192)) / np.sqrt(seconds)[:, None]
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return Embeddings(vectors.astype(np.float32), seconds), voices / 192**0.5


def label(embeddings, count=None, links=NO_LINKS):
    return embeddings.complete(run_to_end(cluster(embeddings, links, count)))


def assert_same_groups(people, labels):
    assert len(set(labels)) == len(set(zip(people, labels, strict=True))) == len(set(people))


@pytest.mark.parametrize("count", [1, 2, 8, 20])
def test_clusters_are_the_people_whatever_the_lengths(count):
    random = np.random.default_rng(count)
    people = random.integers(count, size=450)
    assert_same_groups(people, label(plant_embeddings(people, random.uniform(0.3, 4, 450))[0]))


def test_a_given_count_parts_like_voices_and_joins_unlike_ones():
    people = [0, 1] * 10
    alike, _ = plant_embeddings(people, [3] * 20, likeness=0.85)
    assert len(set(label(alike))) == 1
    assert_same_groups(people, label(alike, 2))
    assert len(set(label(plant_embeddings([0, 1, 2] * 5, [3] * 15)[0], 2))) == 2
    assert len(set(label(plant_embeddings([0] * 9, [3] * 9)[0], 3))) == 3
    assert len(set(label(plant_embeddings([0, 1, 0], [3, 0.5, 0.3])[0], 5))) == 3


def test_short_stretches_join_a_speaker_and_never_start_one():
    embeddings, _ = plant_embeddings([0, 1, 2, 2] * 30, [3, 3, 0.7, 0.3] * 30)
    labels = run_to_end(cluster(embeddings, NO_LINKS, None))
    assert sorted(set(labels[:2])) == [0, 1]
    assert labels.tolist() == [*labels[:2], -1, -1] * 30


def test_audio_that_is_played_again_adds_no_speaker():
    people = [0, 1] * 12
    once, _ = plant_embeddings(people, np.linspace(1, 3, 24))
    looped = Embeddings(np.tile(once.vectors, (40, 1)), np.tile(once.seconds, 40))
    assert_same_groups(people * 40, label(looped))


def test_like_voices_are_two_only_if_the_segmentation_heard_two():
    people = [0, 1] * 30
    embeddings, _ = plant_embeddings(people, [3] * 60, likeness=0.8)
    pairs, ones = np.array([(at, at + 1) for at in range(59)]), np.ones(59, np.float32)
    assert len(set(label(embeddings, links=Links(pairs, ones, 0 * ones)))) == 1
    assert_same_groups(people, label(embeddings, links=Links(pairs, ones / 2, ones / 2)))


@pytest.mark.parametrize(("stretches", "odd", "count"), [(20, 2, 2), (500, 2, 1), (500, 6, 2)])
def test_a_few_odd_seconds_are_a_speaker_only_in_a_short_recording(stretches, odd, count):
    people = [0] * (stretches - odd) + [1] * odd
    assert len(set(label(plant_embeddings(people, [3.5] * (stretches - odd) + [3] * odd, 0.1)[0]))) == count


def test_clustering_three_hours_needs_no_matrix_of_every_pair():
    random = np.random.default_rng(0)
    embeddings, _ = plant_embeddings(random.integers(4, size=4000), random.uniform(1, 4, 4000))
    tracemalloc.start()
    labels = run_to_end(cluster(embeddings, NO_LINKS, None))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(set(labels)) == 4
    assert peak < 20e6  # that matrix would take 64 MB


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        ([0, 0, 0, -1, 1, 1, 1], [0, 0, 0, -1, 0, 0, 0]),
        ([0, 2, 0, 2, 1, 2, 1, 2], [0, 1, 0, 1, 0, 1, 0, 1]),  # one side of a talk moves to the telephone
        ([0, 1, 0, 1, 2], [0, 1, 0, 1, 2]),
        (([0] * 4 + [1] * 60) * 5, ([0] * 4 + [1] * 60) * 5),  # short questions and long answers
    ],
)
def test_clusters_that_sound_alike_over_a_telephone_are_one_unless_they_take_turns(labels, expected):
    wide, narrow, other = np.eye(3)
    samples = np.array([(wide, narrow), (narrow, narrow), (other, other)])
    joined = run_to_end(join_sittings(np.array(labels), lambda some: samples[labels[some[0]]]))
    assert joined.tolist() == expected


def test_the_spectra_place_what_the_embeddings_cannot_and_nobody_talks_over_themselves():
    spectra = measure_spectra((400, 0.5), (400, -0.5), (100, 0.5), (100, -0.5))
    stretches = [SpeechStretch(at, at + 180, np.ones(180, bool)) for at in (0, 200, 400, 600)]
    stretches += [SpeechStretch(at, at + 12, np.full(12, at > 700)) for at in (700, 820, 920)]
    embeddings, _ = plant_embeddings([0, 0, 1, 1, 1, 0, 0], [3, 3, 3, 3, 1, 1, 1])
    embeddings.seconds[4:], embeddings.vectors[4:] = 0, 0
    spans, _ = assign(stretches, embeddings, np.array([0, 0, 1, 1, -1, -1, -1]), spectra)
    assert [span.label for span in spans] == [0, 0, 1, 1, 0, 0, 1]


def test_a_name_goes_to_one_speaker_who_sounds_like_its_clip():
    embeddings, voices = plant_embeddings([0, 1, 3] * 4, [3] * 12)
    clips = {"absent": voices[2], "Ana": voices[1], "Ana's twin": 0.8 * voices[1], "Bo": voices[3]}
    assert match_voices(embeddings, np.array([0, 1, 2] * 4), clips) == {1: "Ana", 2: "Bo"}


def find_turns(diarizer, *arguments):
    return Speakers(run_to_end(diarizer.diarize(*arguments))).list_turns()


@pytest.fixture(scope="module")
def diarizer(speaker_model):
    return SpeakerModels(2).load(speaker_model)


def test_a_final_relu_changes_no_embedding(speaker_model, tmp_path):
    model = onnx.load(speaker_model)
    model.graph.node[-1].output[0] = "inner"
    model.graph.node.append(helper.make_node("Relu", ["inner"], ["embedding"]))
    onnx.save(model, tmp_path / "relu.onnx")
    plain, with_relu = (
        Embedder(path).embed(sound(HELLO)[None]) for path in (speaker_model, tmp_path / "relu.onnx")
    )
    assert plain.min() < 0
    np.testing.assert_allclose(with_relu, plain, atol=1e-5)


def test_two_voices_are_told_apart_and_named(diarizer):
    samples, true = conversation()
    turns = find_turns(diarizer, samples, None, {"Deep": run_to_end(diarizer.learn_voice(deeper(HELLO)))})
    assert [turn.speaker for turn in turns] == ["Speaker 1", "Deep", "Speaker 1"]
    np.testing.assert_allclose([(t.start, t.end) for t in turns], [turn[:2] for turn in true], atol=0.4)


def test_one_voice_stays_one(diarizer):
    assert {turn.speaker for turn in find_turns(diarizer, sound(HELLO, WEATHER, WAKE))} == {"Speaker 1"}


@pytest.mark.parametrize("samples", [silence(0), silence(0.01), silence(11), hiss(3)], ids=len)
def test_nobody_speaks_in_silence(diarizer, samples):
    assert find_turns(diarizer, samples, 2) == ()
    assert run_to_end(diarizer.learn_voice(samples)) is None


def test_a_single_word_has_a_speaker(diarizer):
    assert {turn.speaker for turn in find_turns(diarizer, sound(WEATHER)[:9000], 3)} == {"Speaker 1"}


def test_on_a_card_the_networks_take_batches_and_find_the_same(diarizer, speaker_model, monkeypatch):
    card, sizes, run = FakeCard(monkeypatch), [], OnnxSession.run

    def run_with_little_room(session, inputs):
        [batch] = inputs.values()
        sizes.append((batch.shape[2], len(batch)))
        if len(batch) > 3:
            raise DeviceMemoryError("full")
        return run(session, inputs)

    samples = np.tile(conversation()[0], 2)
    expected = find_turns(diarizer, samples)
    monkeypatch.setattr(OnnxSession, "run", run_with_little_room)
    assert find_turns(SpeakerModels().on_device(cuda=True).load(speaker_model), samples) == expected
    assert len(card.graphs) == 2
    assert max(size for width, size in sizes if width == segmentation.WINDOW_SAMPLES) > 3
    assert max(size for width, size in sizes if width == 80) > 1


def test_without_a_driver_the_networks_run_on_the_cpu(tmp_path, monkeypatch, caplog):
    FakeCard(monkeypatch).has_driver = False
    assert not Embedder(write_embedder(tmp_path / "e.onnx"), cuda=True).takes_batches
    assert "e.onnx runs on the CPU" in caplog.text


def test_a_reader_who_goes_on_over_the_telephone_is_one_and_another_reader_is_not(diarizer, corpus):
    clips = corpus.clips("speech/clean")
    first, second = ([clip for clip in clips if clip.speaker == clips[at].speaker] for at in (0, -1))
    opening = corpus.joined(first[:3])[0][: 15 * RATE]
    for rest, count in ((first[3:6], 1), (second[:3], 2)):
        narrow = soxr.resample(soxr.resample(corpus.joined(rest)[0][: 12 * RATE], RATE, 7000), 7000, RATE)
        assert len({turn.speaker for turn in find_turns(diarizer, sound(opening, narrow))}) == count


@pytest.mark.parametrize(
    ("name", "is_rounded"),
    [("call-0002f7", False), ("call-0002f7", True), ("meeting-dev00", False)],
)
def test_two_voices_much_alike_and_much_back_and_forth(diarizer, corpus, name, is_rounded):
    from speechseq.evaluation.scores.diarization import count_errors

    path, reference = next(item for item in corpus.read_conversations().items() if item[0].stem == name)
    samples = np.round(corpus.decode(path) * 2**15) / 2**15 if is_rounded else corpus.decode(path)
    counts = count_errors(reference, find_turns(diarizer, samples), [], 100)
    assert counts["found_speakers"] == 2
    assert counts["confusion_seconds"] < 0.2 * counts["speech_seconds"]
