"""One run of `speechseq train`: its folder, clock and device, as a task sees them."""

import hashlib
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from speechseq.errors import SpeechseqError
from speechseq.files import check_writable, prepare_folder, read_text, write_atomically
from speechseq.progress import Progress
from speechseq.training import processes
from speechseq.training.batching import Batch, batches_from
from speechseq.training.config import Config, read_keys
from speechseq.training.loop import Budget, Report, half_precision_on, train

SETTINGS, CHECKPOINT, PLOT = "train.toml", "checkpoint.safetensors", "loss.png"
# A run may be resumed with these changed.
_FREE_KEYS = ("minutes", "steps", "device", "threads", "mixed_precision", "strength")
# However long preparing took, training gets this share of the minutes.
_LEAST_SHARE = 0.25
_log = logging.getLogger(__name__)


@dataclass
class Job:
    config: Config
    folder: Path  # made by `fit`, so that bad data leaves nothing behind
    device: torch.device
    progress: Progress
    started: float  # on the monotonic clock

    @property
    def leads(self) -> bool:
        """Of several processes, only this one writes."""
        return processes.rank() == 0

    @property
    def half(self) -> torch.dtype | None:
        return half_precision_on(self.device) if self.config.mixed_precision else None

    @property
    def seconds_left(self) -> float:
        return 60 * (self.config.minutes or math.inf) - (time.monotonic() - self.started)

    def fit(
        self,
        network: nn.Module,
        optimizers: Sequence[Optimizer],
        lengths: Sequence[float],
        batch_size: float,
        loss_of: Callable[[Batch], Tensor],
        *,
        steps: int,
        spare_seconds: float = 10,
        validate: Callable[[], str] | None = None,
    ) -> list[float]:
        """Trains for the config's steps, or else these, and leaves `spare_seconds` of its minutes.

        `batch_size` is in the unit of `lengths`. About once a minute, what `validate` says is logged.
        """
        self._claim_folder(lengths)
        seconds = max(self.seconds_left - spare_seconds, _LEAST_SHARE * 60 * (self.config.minutes or 0))

        @torch.no_grad()
        def report(state: Report) -> None:
            said = f"; {validate()}" if validate else ""
            _log.info("Training: %.0f%%, step %d, loss %.3f%s", 100 * state.done, *state[1:], said)

        losses = train(
            network,
            optimizers,
            lambda step: batches_from(step, lengths, batch_size, self.config.seed),
            loss_of,
            Budget(processes.largest(seconds, self.device), self.config.steps or steps),
            report=report,
            progress=lambda done: self.progress("Training", done, 1),
            checkpoint=self.folder / CHECKPOINT,
            half=self.half,
            seed=self.config.seed,
        )
        if self.leads:
            _plot(losses, self.folder / PLOT)
        return losses

    def _claim_folder(self, lengths: Sequence[float]) -> None:
        stamp = f"# examples: {hashlib.sha256(np.asarray(lengths, np.float64).tobytes()).hexdigest()[:16]}\n"
        if (self.folder / CHECKPOINT).exists():
            if stamp not in read_text(self.folder / SETTINGS):
                raise SpeechseqError(
                    f"{self.folder} holds an unfinished run on other data; give a new folder"
                )
            _log.info("Going on from %s", self.folder / CHECKPOINT)
        processes.wait_for_all()
        if self.leads:
            prepare_folder(self.folder)
            # The user may have edited it, to train again or for longer.
            path, content = self.folder / SETTINGS, (self.config.as_toml() + stamp).encode()
            write_atomically(path, content, backup=path.exists() and path.read_bytes() != content)


def check_folder(folder: Path, config: Config) -> None:
    """It must be new, or empty, or hold an unfinished run of the same settings."""
    if (folder / CHECKPOINT).is_file() and (folder / SETTINGS).is_file():
        before, now = read_keys(folder / SETTINGS), config.as_keys()
        if changed := [k for k in before | now if before.get(k) != now.get(k) and k not in _FREE_KEYS]:
            raise SpeechseqError(
                f"{folder} holds an unfinished run with another {changed[0]!r}; give a new folder"
            )
    elif folder.exists() and (not folder.is_dir() or any(map(_is_of_worth, folder.iterdir()))):
        raise SpeechseqError(f"{folder} exists already; give a new or empty folder")
    check_writable(folder)


def _is_of_worth(path: Path) -> bool:
    """A run that was stopped before its first checkpoint leaves only its settings."""
    if path.name == SETTINGS:
        return b"\n# examples: " not in path.read_bytes()
    return not (path.match(".*.partial") or path.match(f"{SETTINGS}.*.bak"))


def _plot(losses: list[float], path: Path) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((7, 4), layout="constrained")).subplots()
    steps, width = np.arange(1, len(losses) + 1), len(losses) // 25 + 1
    axes.plot(steps, losses, color="lightgrey", linewidth=0.7, label="each step")
    smooth = (np.convolve(values, np.ones(width) / width, "valid") for values in (steps, np.array(losses)))
    axes.plot(*smooth, label=f"mean of {width}")
    axes.set(xlabel="step", ylabel="training loss")
    axes.legend()
    figure.savefig(path)
