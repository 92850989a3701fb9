"""Trains a recurrent head for one phrase, on top of the first stage."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from speechseq.arrays import Floats
from speechseq.errors import SpeechseqError
from speechseq.models.phonemes.features import TICK_SECONDS
from speechseq.models.phonemes.network import TriggerHead
from speechseq.progress import Progress
from speechseq.runtime.small_export import small_graph
from speechseq.training.loop import Budget, train
from speechseq.training.wake import voices
from speechseq.training.wake.scenes import Role, SceneMaker
from speechseq.training.wake.sounds import Material, gather
from speechseq.wake.enrolment import FEWEST_RECORDINGS, Take, enrolled
from speechseq.wake.phrases import Phrase, typed_phrase
from speechseq.wake.stored import METADATA_KEY, description_of

_SCENES, _HELD_OUT_SCENES = 2400, 600
_BUDGET = Budget(seconds=120, steps=900)
_BATCH_SCENES = 32
# By role. Ones are a twentieth of the ticks, and a false alarm costs more than a miss.
_LOSS_WEIGHTS = (1.0, 1.0, 0.0, 3.0, 2.0)
_LOGIT_PER_MARGIN = 0.6


class Scenes(NamedTuple):
    inputs: Tensor  # [scenes, ticks, features]
    roles: Tensor


class Trained(NamedTuple):
    graph: bytes
    report: list[str]


def train_trigger(
    text: str,
    pronunciations: Mapping[str, str],
    takes: Sequence[Take],
    backgrounds: Sequence[Path],
    effort: float,
    progress: Progress,
) -> Trained:
    if len(takes) >= FEWEST_RECORDINGS:
        phrase = enrolled(
            text, [take for n, take in enumerate(takes) if n % 5 < 4][:24], None, pronunciations
        )
    else:
        phrase = typed_phrase(text, pronunciations)
    if not (voices.has_espeak() or voices.piper_voices()):
        raise SpeechseqError(
            "training needs a synthetic voice; install espeak-ng (sudo apt install espeak-ng)"
        )
    training, held_out = gather(phrase, pronunciations, takes, backgrounds, effort, progress).split()
    training_scenes = scenes_of(phrase, training, round(_SCENES * effort), "Making examples", progress)
    head = fit(training_scenes, Budget(*(limit * effort for limit in _BUDGET)), progress)
    test_scenes = scenes_of(phrase, held_out, round(_HELD_OUT_SCENES * effort), "Testing", progress)
    with torch.no_grad():
        margins = head(test_scenes.inputs, head.initial_state(len(test_scenes.inputs)))[0].numpy()
    inputs = {"heard": training_scenes.inputs[:1], "state": head.initial_state(1)}
    graph = small_graph(head, inputs, ["margins", "next_state"], {METADATA_KEY: description_of(phrase)})
    return Trained(graph, report_on(margins, test_scenes.roles.numpy()))


def scenes_of(phrase: Phrase, material: Material, count: int, task: str, progress: Progress) -> Scenes:
    maker, scenes = SceneMaker(phrase, material, seed=count), []
    for done in range(count):
        progress(task, done, count)
        scenes.append(maker.scene())
    inputs, roles = (torch.from_numpy(np.stack(part)) for part in zip(*scenes, strict=True))
    return Scenes(inputs, roles.long())


def fit(scenes: Scenes, budget: Budget, progress: Progress) -> TriggerHead:
    torch.manual_seed(0)
    head, weights = TriggerHead(), torch.tensor(_LOSS_WEIGHTS)

    def batches() -> Iterator[Tensor]:
        while True:
            yield torch.randint(len(scenes.inputs), [_BATCH_SCENES])

    def loss_of(chosen: Tensor) -> Tensor:
        margins, roles = (
            head(scenes.inputs[chosen], head.initial_state(_BATCH_SCENES))[0],
            scenes.roles[chosen],
        )
        ones = (roles >= Role.RECORDED).float()
        return torch.nn.functional.binary_cross_entropy_with_logits(
            _LOGIT_PER_MARGIN * margins, ones, weights[roles]
        )

    optimizer = torch.optim.AdamW(head.parameters(), 3e-3, weight_decay=0.1)
    train(
        head,
        [optimizer],
        batches(),
        loss_of,
        budget,
        report=lambda r: progress("Training", r.done, 1),
        report_seconds=1,
    )
    return head


def report_on(margins: Floats, roles: np.ndarray) -> list[str]:
    """At the default sensitivity. Each held-out sound is heard many times, in different scenes."""
    fires, lines = np.pad(margins >= 0, ((0, 0), (0, 1))).ravel(), []
    roles = np.pad(roles, ((0, 0), (0, 1)), constant_values=-1).ravel()
    near_phrase = _runs(roles >= Role.EITHER)
    for role, name in ((Role.RECORDED, "your recordings"), (Role.SYNTHETIC, "synthetic voices")):
        if heard := [fires[run].any() for run in near_phrase if (roles[run] == role).any()]:
            lines.append(f"misses on {name}: {1 - np.mean(heard):.1%} of {len(heard)}")
    if fired := [fires[run].any() for run in _runs(roles == Role.SIMILAR)]:
        lines.append(f"false alarms on similar phrases: {np.mean(fired):.1%} of {len(fired)}")
    alarms = sum((roles[run] == Role.OTHER).all() for run in _runs(fires))
    minutes = (roles == Role.OTHER).sum() * TICK_SECONDS / 60
    return [*lines, f"false alarms on other sounds: {alarms} in {minutes:.0f} minutes"]


def _runs(flags: np.ndarray) -> list[slice]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return list(map(slice, edges[::2], edges[1::2]))
