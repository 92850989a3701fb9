"""Which actors are started, with a stand-in for Ray that runs them in this process."""

from contextlib import nullcontext
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from speechseq import DeviceError
from speechseq.batch import cluster

FILES = [Path(f"{number}.wav") for number in range(20)]


def transcribe(monkeypatch, device, cards, dies=False):
    """On 32 cores. `cards` says whether each GPU works. Gives the device and threads of the live actors."""
    actors, works = [], iter(cards)

    def load(threads, device):
        if device == "cuda" and dies:
            raise ChildProcessError
        if device == "cuda" and not next(works):
            raise DeviceError("CUDA cannot be used: no driver")
        return SimpleNamespace(transcribe=lambda path, **_: path.name)

    def start(kind, job, threads, device):
        work = SimpleNamespace(remote=partial(partial, kind(job, threads, device).work))
        work.options = lambda **_: work
        actors.append(actor := type("Actor", (), {"work": work, "place": (device, threads)})())
        return actor

    ray = SimpleNamespace(
        nodes=lambda: [{"Alive": True, "Resources": {"CPU": 32, "GPU": len(cards)}}],
        remote=lambda **_: lambda kind: SimpleNamespace(remote=partial(start, kind)),
        wait=lambda calls: (calls[:1], calls[1:]),
        get=lambda call: call(),
        kill=actors.remove,
        exceptions=SimpleNamespace(RayActorError=ChildProcessError, OutOfMemoryError=MemoryError),
    )
    monkeypatch.setattr(cluster, "_connected", lambda _: nullcontext(ray))
    monkeypatch.setattr("logging.Logger.addHandler", lambda *_: None)
    results = cluster.transcribe_on_ray("local", cluster.RayJob(load, 1, "mix", device, None), FILES)
    assert sorted(results) == sorted((path, path.name) for path in FILES)
    return [actor.place for actor in actors]


@pytest.mark.parametrize(
    ("device", "cards", "actors"),
    [
        ("auto", [False], [("cpu", 4)] * 8),
        ("auto", [False, True, True], [("cuda", 4)] * 2),
        ("cpu", [True], [("cpu", 4)] * 8),
    ],
)
def test_the_cpus_take_over_from_cards_that_cannot_be_used(monkeypatch, caplog, device, cards, actors):
    assert transcribe(monkeypatch, device, cards) == actors
    assert caplog.text.count("no driver") == cards.count(False)


def test_the_cpus_take_over_from_a_card_whose_worker_keeps_dying(monkeypatch, caplog):
    assert transcribe(monkeypatch, "auto", [True], dies=True) == [("cpu", 4)] * 8
    assert "died 3 times" in caplog.text


def test_asking_for_cuda_fails_instead(monkeypatch):
    with pytest.raises(DeviceError, match="no driver"):
        transcribe(monkeypatch, "cuda", [False])
