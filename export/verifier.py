"""Trains the wake word's verifiers and sets their thresholds, on speakers that no network has heard.

    python -m export.verifier FOLDER

FOLDER holds what `export.calls` wrote.
"""

import sys
import zlib
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from export.calls import read_scenes
from export.cases import Case, Cases
from export.monotonic import Monotonic
from export.testbed.conditions import CONDITIONS
from speechseq.arrays import Flags, Floats
from speechseq.decoding.rivals import SURE, sureness_in_nats
from speechseq.pipeline.loading import load_pipeline
from speechseq.runtime.small_export import small_graph
from speechseq.wake import DATA
from speechseq.wake.evidence import FirstEvidence, PhonemeFit, SoundFit, SpellingFit
from speechseq.wake.verifier import GATE_KEY, KINDS

# An hour, for the mean phrase, in running speech. Other speech gives about twice as many false alarms.
FALSE_ALARMS, CHECKS = 0.1, 105
MARGIN_PER_LOGIT = 2.0
RHYME_WEIGHTS = (1.0, 2.0, 4.0)  # by the phonemes in which a rhyme differs: one is often not audible
CLEAR_RHYME_WEIGHT = 10.0  # where the recogniser is sure of other words, firing is the worse fault
# Rhymes and other phrases said alone are far rarer in use than here. Only the first stage is too weak to
# tell them from calls without that many.
RIVAL_WEIGHTS = {"light": 0.3, "spelling": 0.15, "full": 0.15}
FOLDS = 2

_NAMES = [*PhonemeFit._fields, *FirstEvidence._fields[1:], *SpellingFit._fields, *PhonemeFit._fields]
_NAMES += SoundFit._fields[1:]
_ADDED = [len(FirstEvidence._fields) - 1, len(SpellingFit._fields), len(PhonemeFit._fields) + 1]
WIDTHS = dict(zip(KINDS, len(PhonemeFit._fields) + np.cumsum(_ADDED), strict=True))
# More of these never speaks against a phrase (1), or never for it (-1).
_SIGNS = dict.fromkeys(["score", "mean_peak", "lowest_peak", "first_peak", "last_peak"], 1)
_SIGNS |= {"rise_decibels": 1, "gap_decibels": 1, "chance": -1, "phonemes_before": -1, "tokens_before": -1}
_SIGNS |= {"surest_other": -1, "surest_rival": -1, "fall_decibels": 1, "phonemes_after": -1}


class Verifier(Monotonic):
    def __init__(self, features: Tensor, is_call: Tensor) -> None:
        names = _NAMES[: features.shape[1]]
        lowest = torch.minimum(features.quantile(0.02, 0), features[is_call].quantile(0.02, 0))
        highest = torch.maximum(features.quantile(0.98, 0), features[is_call].quantile(0.98, 0))
        highest[[name.endswith("decibels") for name in names]] = 25.0
        super().__init__(features, lowest, highest, [_SIGNS.get(name, 0) for name in names], outputs=1)
        self.threshold = nn.Buffer(torch.zeros(()))

    def forward(self, features: Tensor) -> Tensor:
        return MARGIN_PER_LOGIT * self.score(features)[..., 0] - self.threshold


class Table:
    def __init__(self, cases: list[Case], phrase_hours: float) -> None:
        self.kinds, self.conditions, phrases, self.weights, self.is_synthetic, self.features = map(
            np.array, zip(*cases, strict=True)
        )
        self.phrase_hours = phrase_hours
        self.is_clear = self.features[:, _NAMES.index("surest_rival")] >= sureness_in_nats(SURE)
        self.folds = np.array([zlib.crc32(phrase.encode()) % FOLDS for phrase in phrases])

    def fit(self, kind: str, rows: Flags) -> Verifier:
        torch.manual_seed(0)
        features, is_call = (
            torch.tensor(self.features[rows, : WIDTHS[kind]]),
            torch.tensor(self.kinds[rows] == "call"),
        )
        rhyme_weights = np.interp(self.weights, (1, 2, 3), RHYME_WEIGHTS)
        rhyme_weights *= np.where(self.is_clear & (kind != "light"), CLEAR_RHYME_WEIGHT, 1)
        rivals = np.where(np.isin(self.kinds, ("rhyme", "isolated")), RIVAL_WEIGHTS[kind], 1)
        counts = rivals * np.where(self.kinds == "rhyme", rhyme_weights, self.weights)
        weights = torch.tensor(counts[rows]).float()
        network = Verifier(features, is_call)
        network.fit(
            lambda: nn.functional.binary_cross_entropy_with_logits(
                network(features) / MARGIN_PER_LOGIT, is_call.float(), weights, reduction="sum"
            ),
            weight_decay=1.0,
        )
        return network

    def margins(self, network: Verifier) -> Floats:
        with torch.no_grad():
            return np.asarray(network(torch.tensor(self.features[:, : len(network.mean)])))

    def threshold(self, margins: Floats, rate: float) -> float:
        """That lets so many chance matches an hour through."""
        running = np.flatnonzero(self.kinds == "running")
        order = running[np.argsort(-margins[running])]
        return float(np.interp(rate * self.phrase_hours, np.cumsum(self.weights[order]), margins[order]))

    def describe(self, passes: Flags) -> str:
        calls, rhymes = self.kinds == "call", self.kinds == "rhyme"
        missed = [f"{name} {1 - passes[calls & (self.conditions == name)].mean():.1%}" for name in CONDITIONS]
        fired = [f"{passes[rhymes & (self.weights.clip(max=3) == n)].mean():.1%}" for n in (1, 2, 3)]
        fired.append(f"(clearly heard: {passes[rhymes & (self.weights == 1) & self.is_clear].mean():.1%})")
        return f"missed {1 - passes[calls].mean():.1%}: {', '.join(missed)}; rhymes: {' '.join(fired)}"


def train(table: Table) -> None:
    """Each case is reported on by a network that was trained without its phrase."""
    checked = everything = np.ones(len(table.kinds), bool)
    for kind, width in WIDTHS.items():
        unseen = np.choose(
            table.folds, [table.margins(table.fit(kind, checked & (table.folds != n))) for n in range(FOLDS)]
        )
        unseen[~checked] = -1e3
        print(kind, table.describe(unseen >= table.threshold(unseen, FALSE_ALARMS)), flush=True)
        network, metadata = table.fit(kind, checked), {}
        margins = np.where(checked, table.margins(network), -1e3)
        network.threshold.fill_(table.threshold(margins, FALSE_ALARMS))
        if checked is everything:
            margins = table.margins(network)
            metadata[GATE_KEY] = f"{(gate := table.threshold(margins, CHECKS)):.2f}"
            print("gate", metadata[GATE_KEY], table.describe(checked := margins >= gate))
        inputs = {"features": torch.zeros(1, 1, width)}
        (DATA / f"verifier-{kind}.onnx").write_bytes(small_graph(network, inputs, ["margins"], metadata))


def main(folder: str) -> None:
    model = load_pipeline(device="cpu", plain=True).model.ctc("check wake phrases")
    cases = Cases(list(read_scenes(Path(folder))), model)
    train(Table([*cases.calls_and_rhymes(), *cases.chance_matches()], len(cases.phrases) * cases.hours))


if __name__ == "__main__":
    main(*sys.argv[1:])
