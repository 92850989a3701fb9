"""Trains the network that judges a command against what was heard.

    python -m export.command_verifier FOLDER

Each training sentence is tried with a grammar that holds it, and with five that are one word off. The
threshold is set on speakers that the network was trained without. FOLDER keeps the recogniser's outputs.
"""

import sys
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from export.command_scenes import Scene, training_scenes
from export.command_trials import KINDS, Changer, grammar_of
from export.monotonic import Monotonic
from speechseq.arrays import Floats
from speechseq.decoding.grammar.search import GrammarSearch
from speechseq.decoding.grammar.sentence import read_sentence
from speechseq.decoding.rivals import VERIFIER_FILE, Evidence, Hearing, Span
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import FrameWord
from speechseq.pipeline.loading import load_pipeline
from speechseq.runtime.small_export import small_graph

# Of sentences that are one word off. The aims are 1% and 5%, and a kitchen is harder than these scenes.
OBEYED = {"quiet": 0.006, "noise": 0.028}
# What obeying such a sentence costs, against refusing the one that was said.
COSTS = {"quiet": 3.0, "noise": 1.5}
FOLDS = 3
# More of these never speaks for a span (1), or never against it (-1).
_SIGNS = dict.fromkeys(["shortfall", "weakest_word", "surest_rival", "surest_real_rival"], 1)
_SIGNS |= {"consonants_changed": 1, "vowels_changed": 1, "unknown_words": -1}


class Group(NamedTuple):
    """The trials of one utterance. The first is what was said. None stands for one that was not found."""

    speaker: str
    condition: str
    trials: list[list[Span] | None]


def align(words: Sequence[str], log_probs: Floats, vocabulary: Vocabulary) -> list[FrameWord]:
    search = GrammarSearch(start := grammar_of(words).start, vocabulary)
    path = search.find(search.measure_fits(log_probs))
    return read_sentence(start, path.emissions, log_probs, vocabulary).spoken if path else []


def make_groups(scene: Scene, changer: Changer, vocabulary: Vocabulary, chance: Random) -> Iterator[Group]:
    """The whole sentence, and one to three words of it, since many commands are that short."""
    whole, snr = scene.encoded
    parts = [(said := scene.text.split(), whole)]
    if len(aligned := align(said, whole, vocabulary)) > 4 and chance.random() < 0.5:
        first = chance.randrange(1, len(aligned) - 3)
        last = first + chance.randint(1, 3)
        parts.append((said[first:last], whole[aligned[first - 1].end : aligned[last].start]))
    for words, log_probs in parts:
        hearing = Hearing(log_probs, vocabulary, snr)
        texts = [words, *filter(None, (changer.change(words, kind, chance) for kind in KINDS))]
        found = (align(text, log_probs, vocabulary) if hearing.words else [] for text in texts)
        yield Group(scene.speaker, scene.condition, [hearing.compare(own) if own else None for own in found])


class Table:
    """The spans of all trials, a row each."""

    def __init__(self, groups: Iterable[Group]) -> None:
        trials = [
            (number, place, group, spans or [])
            for number, group in enumerate(groups)
            for place, spans in enumerate(group.trials)
        ]
        rows = [(at, span) for at, (*_, spans) in enumerate(trials) for span in spans]
        self.features = torch.tensor([span.evidence.features() for _, span in rows])
        self.trial_of_row = torch.tensor([at for at, _ in rows])
        self.differs = torch.tensor([not span.agrees for _, span in rows])
        self.groups, self.places = torch.tensor([trial[:2] for trial in trials]).T
        self.is_said = self.places == 0
        self.is_found = torch.tensor([bool(spans) for *_, spans in trials])
        self.is_open = self.is_found & ~torch.tensor(
            [any(s.is_vetoed for s in spans) for *_, spans in trials]
        )
        self.conditions = np.array([group.condition for _, _, group, _ in trials])
        costs = torch.tensor([COSTS[name] / len(KINDS) for name in self.conditions])
        self._weights = self.is_open * torch.where(self.is_said, 1.0, costs)

    def _add_up(self, values: Tensor) -> Tensor:
        return torch.zeros(len(self.groups)).index_add(0, self.trial_of_row, values)

    def find_log_odds(self, wrong: Tensor) -> Tensor:
        """That a trial is wrong."""
        return (self._add_up(wrong.clamp(max=30).exp()) + 1e-12).log()

    def measure_loss(self, network: "Verifier") -> Tensor:
        wrong, preferred = network(self.features)
        judging = nn.functional.binary_cross_entropy_with_logits(
            self.find_log_odds(wrong), (~self.is_said).float(), self._weights, reduction="sum"
        )
        choices = torch.full((int(self.groups[-1]) + 1, len(KINDS) + 1), -1e4)
        choices[self.groups, self.places] = self._add_up(preferred * self.differs).where(self.is_found, -1e4)
        return judging - choices.log_softmax(1)[self.is_open[self.is_said], 0].sum()


class Verifier(Monotonic):
    def __init__(self, table: Table) -> None:
        torch.manual_seed(0)
        bounds = table.features.min(0).values, table.features[table.differs].quantile(0.99, 0)
        signs = [_SIGNS.get(name, 0) for name in Evidence._fields]
        super().__init__(table.features, *bounds, signs, outputs=2)
        self.threshold = nn.Buffer(torch.zeros(()))
        self.fit(lambda: table.measure_loss(self), weight_decay=1.0)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        scores = self.score(features)
        return scores[..., 0] - self.threshold, -scores[..., 1]


def choose_threshold(groups: list[Group]) -> float:
    """The highest at which both conditions stay within `OBEYED`."""
    folds = [zlib.crc32(group.speaker.encode()) % FOLDS for group in groups]
    scores, is_said, conditions = [], [], []
    for fold in range(FOLDS):
        network = Verifier(Table(group for group, own in zip(groups, folds, strict=True) if own != fold))
        table = Table(group for group, own in zip(groups, folds, strict=True) if own == fold)
        with torch.no_grad():
            scores += table.find_log_odds(network(table.features)[0]).where(table.is_open, 1e3).tolist()
        is_said += table.is_said.tolist()
        conditions += table.conditions.tolist()
    odds, said = np.array(scores), np.array(is_said)
    rows = {name: np.array(conditions) == name for name in OBEYED}
    threshold = min(float(np.quantile(odds[rows[name] & ~said], share)) for name, share in OBEYED.items())
    for name, own in rows.items():
        accepted, obeyed = (np.mean(odds[own & kind] < threshold) for kind in (said, ~said))
        print(f"{name}: {accepted:.1%} accepted, {obeyed:.2%} of those one word off obeyed")
    return threshold


def train(groups: list[Group]) -> None:
    (network := Verifier(Table(groups))).threshold.fill_(choose_threshold(groups))
    inputs = {"features": torch.zeros(1, 1, len(Evidence._fields))}
    VERIFIER_FILE.write_bytes(small_graph(network, inputs, ["wrong", "preferred"], {}))


def main(folder: str) -> None:
    model, changer = load_pipeline(device="cpu", plain=True).model.ctc("match commands"), Changer()
    scenes = enumerate(training_scenes(model, Path(folder)))
    train([own for at, scene in scenes for own in make_groups(scene, changer, model.vocabulary, Random(at))])


if __name__ == "__main__":
    main(*sys.argv[1:])
