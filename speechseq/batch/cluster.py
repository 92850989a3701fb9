"""Many files on Ray, one model to an actor. Only the caller writes, so nothing is doubled."""

import logging
import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from speechseq.defaults import Channels, Device
from speechseq.errors import AudioError, DeviceError, SpeechseqError, cause_of
from speechseq.extras import require
from speechseq.recognizer import Recognizer
from speechseq.transcript import Transcript

LOCAL = "local"
# Each actor holds a model of a gigabyte or more, so one to a core would fill most machines' memory.
_THREADS_AN_ACTOR = 4
# A file that kills this many workers is given up, and so is a worker that dies this often while loading.
_MOST_DEATHS = 3
_log = logging.getLogger(__name__)


class RayJob(NamedTuple):
    load: Callable[..., Recognizer]  # takes `threads` and `device`
    nbest: int
    channels: Channels
    device: Device
    threads: int | None
    track: int | None = None


class _Worker:
    """Our errors are returned, since Ray wraps a raised one in its traceback."""

    def __init__(self, job: RayJob, threads: int, device: Device) -> None:
        self._job, self._threads, self._device = job, threads, device
        self._recognizer: Recognizer | None = None
        self._messages = BufferingHandler(capacity=1000)
        logging.getLogger("speechseq").addHandler(self._messages)

    def work(self, path: Path | None) -> tuple[Transcript | SpeechseqError | None, list[str]]:
        """The result and any warnings. Without a path, it only loads the model."""
        result: Transcript | SpeechseqError | None = None
        try:
            self._recognizer = self._recognizer or self._job.load(threads=self._threads, device=self._device)
            if path:
                job = self._job
                result = self._recognizer.transcribe(
                    path, nbest=job.nbest, channels=job.channels, track=job.track
                )
        except SpeechseqError as error:
            result = error
        warnings = [record.getMessage() for record in self._messages.buffer]
        self._messages.flush()
        return result, warnings


def transcribe_on_ray(
    address: str, job: RayJob, paths: Sequence[Path]
) -> Iterator[tuple[Path, Transcript | AudioError]]:
    """Each path once, as it is finished. Every node must see the files under the same absolute paths."""
    with _connected(address) as ray:
        on_cards = _start_on_cards(ray, job, len(paths))
        actors = list(on_cards) or _start_on_cpus(ray, job, len(paths))
        waiting, deaths, left = deque(paths), Counter[object](), len(paths)
        # An actor gets a file only once it has a model, so one that is never placed holds none up.
        running: dict[Any, tuple[Any, Path | None]] = {
            actor.work.remote(None): (actor, None) for actor in actors
        }
        idle: list[Any] = []

        def leave_card(actor: Any, reason: object) -> None:
            _log.warning("A Ray worker leaves its GPU unused: %s", reason)
            ray.kill(actor)
            on_cards.remove(actor)
            for other in [] if on_cards else _start_on_cpus(ray, job, left):
                running[other.work.remote(None)] = other, None

        while left:
            if not running:
                raise SpeechseqError("every Ray worker died while loading the model; is there enough memory?")
            [call], _ = ray.wait(list(running))
            actor, path = running.pop(call)
            try:
                result, warnings = ray.get(call)
            except (ray.exceptions.RayActorError, ray.exceptions.OutOfMemoryError) as error:
                deaths[path or actor] += 1
                if deaths[actor] < _MOST_DEATHS:
                    running[_revived(actor)] = actor, None
                elif job.device == "auto" and actor in on_cards:
                    leave_card(actor, f"it died {_MOST_DEATHS} times while loading the model")
                result, warnings = None, []
                if path and deaths[path] < _MOST_DEATHS:
                    _log.warning("A Ray worker died; %s will be read again", path)
                    waiting.appendleft(path)
                elif path:
                    result = AudioError(f"{path}: {_MOST_DEATHS} workers died on it ({cause_of(error)})")
            except ray.exceptions.RayError as error:
                raise SpeechseqError(f"Ray failed: {cause_of(getattr(error, 'cause', error))}") from error
            else:
                if isinstance(result, DeviceError) and job.device == "auto" and actor in on_cards:
                    leave_card(actor, result)
                    waiting.extendleft([path] if path else [])
                    result = None
                else:
                    idle.append(actor)
            if isinstance(result, SpeechseqError) and not isinstance(result, AudioError):
                raise result
            for warning in warnings:
                _log.warning("%s", warning)
            while idle and waiting:
                actor, following = idle.pop(), waiting.popleft()
                running[actor.work.remote(following.absolute())] = actor, following
            if path and result:
                left -= 1
                yield path, result


def _revived(actor: Any) -> Any:
    """A call that waits for the actor to be started again."""
    return actor.work.options(max_task_retries=1).remote(None)


def _start_on_cards(ray: Any, job: RayJob, most: int) -> list[Any]:
    """One for each GPU. It reports a card that it cannot use, so that it does not hold a whole machine."""
    gpus = 0 if job.device == "cpu" else sum(_count_by_node(ray, "GPU"))
    if job.device == "cuda" and not gpus:
        raise DeviceError("CUDA cannot be used: Ray has no GPU")
    worker = ray.remote(max_restarts=-1, num_gpus=1, num_cpus=0)(_Worker)
    return [worker.remote(job, _count_threads(ray, job), "cuda") for _ in range(min(gpus, most))]


def _start_on_cpus(ray: Any, job: RayJob, most: int) -> list[Any]:
    """As many as the CPUs hold."""
    if not any(cores := _count_by_node(ray, "CPU")):
        raise DeviceError("Ray has no node with a CPU to work on")
    threads = _count_threads(ray, job)
    worker = ray.remote(max_restarts=-1, num_cpus=threads)(_Worker)
    count = min(sum(count // threads for count in cores), most)
    return [worker.remote(job, threads, "cpu") for _ in range(count)]


def _count_threads(ray: Any, job: RayJob) -> int:
    return min(job.threads or _THREADS_AN_ACTOR, max([*_count_by_node(ray, "CPU"), 1]))


def _count_by_node(ray: Any, resource: str) -> list[int]:
    return [int(node["Resources"].get(resource, 0)) for node in ray.nodes() if node["Alive"]]


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    require("ray", "--ray")
    # Under `uv run`, Ray would copy the current folder, recordings and all, to its workers.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    if address == LOCAL:
        # Read as Ray is imported. The second keeps it on loopback, on every system.
        os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    import ray

    quiet: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    try:
        if address == LOCAL:
            # Ray asks cloud metadata addresses in two places. One is its API server, even with the dashboard
            # and usage statistics off. No setting leaves that out, so pyproject.toml bounds Ray's version.
            # The other is on finding a device file that might be a TPU, which `resources` rules out.
            with mock.patch("ray._private.node.Node.start_api_server"):
                ray.init(LOCAL, include_dashboard=False, resources={"TPU": 0}, **quiet)
        else:
            ray.init(address, **quiet)
    except Exception as error:  # a start that times out raises the base class itself
        raise SpeechseqError(f"Ray at {address} cannot be used: {cause_of(error)}") from error
    try:
        yield ray
    finally:
        ray.shutdown()
