"""A model's first use on a card is compared with the CPU, and the verdict is kept in the cache."""

import hashlib
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from speechseq.errors import DeviceError, ModelError
from speechseq.files import write_atomically
from speechseq.models.agreement import measure_agreement, read_sample
from speechseq.models.engines import Engine
from speechseq.models.protocol import AnyModel
from speechseq.runtime.devices import describe_cards
from speechseq.runtime.session import DeviceMemoryError
from speechseq.store.disk import cache_folder

# Raise it when the trial, or the way in which a card is called, has changed.
_TRIAL_VERSION = 1
# Rounding may move a token by a frame. A faulty kernel gets most of them wrong.
_LEAST_AGREEMENT = 0.85
_PASSED, _FAILED = "passed: ", "failed: "
_log = logging.getLogger(__name__)


def load_tried(
    engines: Sequence[Engine], load: Callable[[], AnyModel], load_on_cpu: Callable[[], AnyModel]
) -> AnyModel:
    """The model on the card, if it has passed its trial or passes it now."""
    verdict = ""
    with suppress(OSError, UnicodeError):
        verdict = _find_verdict(engines).read_text(encoding="utf-8")
    if verdict.startswith(_FAILED):
        raise DeviceError(f"{verdict.removeprefix(_FAILED)}; 'speechseq doctor' tries the card again")
    on_card = load()
    if not verdict.startswith(_PASSED):
        _log.info("Comparing the GPU with the CPU, which is done once.")
        run_trial(on_card, load_on_cpu())
    return on_card


def run_trial(on_card: AnyModel, on_cpu: AnyModel) -> str:
    """Gives what was found, or raises it."""
    path, chunks = _find_verdict(on_card.engines), read_sample(on_cpu.chunking)
    try:
        share = measure_agreement(on_cpu, on_card, chunks).same_best_token
        finding = f"it ran a clip, and {share:.0%} of its frames agree with the CPU's"
        if share < _LEAST_AGREEMENT:
            raise DeviceError(f"{finding}, which is too few")
        on_card.check_device(chunks[0])
    except DeviceMemoryError:  # which says nothing of the next time
        raise
    except (DeviceError, ModelError) as error:
        _keep(path, _FAILED + (finding := f"the card failed its trial: {error}"))
        raise DeviceError(finding) from error
    _keep(path, _PASSED + finding)
    return finding


def forget_failures() -> None:
    for path in _find_folder().glob("*.txt"):
        with suppress(OSError, UnicodeError):
            if path.read_text(encoding="utf-8").startswith(_FAILED):
                path.unlink()


def _keep(path: Path, verdict: str) -> None:
    with suppress(OSError):  # with a cache that is read-only, each start makes the trial
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, verdict)


def _find_verdict(engines: Sequence[Engine]) -> Path:
    tried = repr([_TRIAL_VERSION, describe_cards(), *(engine.describe() for engine in engines)])
    return _find_folder() / f"{hashlib.sha256(tried.encode()).hexdigest()[:16]}.txt"


def _find_folder() -> Path:
    return cache_folder() / ".gpu-trials"
