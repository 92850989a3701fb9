"""What `speechseq train` can train."""

import logging
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import torch

from speechseq.errors import DeviceError, SpeechseqError
from speechseq.progress import Progress, no_progress
from speechseq.runtime import devices
from speechseq.training import processes
from speechseq.training.config import Config, checked, read_keys
from speechseq.training.job import CHECKPOINT, Job, check_folder

# A module and its subclass of `Config`. The module has `run(job, options)`, which returns lines to print.
TASKS = {
    "finetune": ("speechseq.training.finetune.task", "FinetuneOptions"),
    "translate": ("speechseq.seq2seq.training.translation", "TranslationTaskOptions"),
    "dates": ("speechseq.seq2seq.training.dates", "DatesOptions"),
    "attention": ("speechseq.training.attention.task", "AttentionTaskOptions"),
    "caption": ("speechseq.seq2seq.training.captioning", "CaptioningOptions"),
}


def run_task(
    file: Path | None, flags: Mapping[str, Any], folder: Path, progress: Progress, started: float
) -> list[str]:
    """`flags` replace the file's keys."""
    keys = read_keys(file) if file else {}
    if (name := flags.get("task", keys.get("task", Config.task))) not in list(TASKS):
        raise SpeechseqError(f"the task must be one of {', '.join(TASKS)}, not {name!r}")
    module, class_name = TASKS[name]
    kind = getattr(task := import_module(module), class_name)
    options = kind(**checked(kind, keys, file) | checked(kind, flags, None) | {"task": name})
    check_folder(folder, options)
    with processes.joining(_uses_cuda(options)) as device:
        torch.set_num_threads(options.threads or max(devices.default_threads() // processes.count(), 1))
        torch.manual_seed(options.seed)
        if processes.rank():
            logging.getLogger("speechseq").setLevel(logging.ERROR)
        job = Job(options, folder, device, no_progress if processes.rank() else progress, started)
        try:
            lines: list[str] = task.run(job, options)
        except torch.OutOfMemoryError as error:
            raise DeviceError(
                "the card ran out of memory; train less of the network, or in smaller batches"
            ) from error
        if not job.leads:
            return []
        (folder / CHECKPOINT).unlink(missing_ok=True)
        return lines


def _uses_cuda(config: Config) -> bool:
    if config.device == "cpu" or (config.device == "auto" and not devices.nvidia_card_present()):
        return False
    if (reason := devices.why_no_torch_cuda()) and config.device == "cuda":
        raise DeviceError(f"CUDA cannot be used: {reason}")
    if reason:
        logging.getLogger(__name__).warning("Using the CPU although there is an NVIDIA card: %s", reason)
    return not reason
