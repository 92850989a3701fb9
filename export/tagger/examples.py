"""Windows of labelled text, in batches, and the loss on them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from export.tagger.network import OUTPUTS, TaggerNetwork
from export.tagger.prose import NO_MARK, Document, Pauses, Token, find_case, find_usual_cases
from export.tagger.spoken_marks import SpokenMarks, dictate, label_names
from speechseq.models.tagger.inputs import WordPieces

BATCH_PIECES = 2048
_MARKS = ("", ",", ".", "?")
_NO_LABEL = -100
_WINDOW_WORDS = ((1, 2), (2, 16), (16, 56), (56, 100))  # at least: commands, finals and files
_STOPPING_PAUSE_S, _SUDDEN_END_SHARE = 0.3, 0.015
_LOSS_WEIGHTS = (1.0, 0.5, 5.0)  # few words are names of marks
_LAST_WORD_WEIGHT = 3.0  # its mark ends turns and dictations, and a window has only one


class Example(NamedTuple):
    pieces: list[int]
    pauses: list[int]
    style: int
    labels: list[tuple[int, int, int]]  # for each piece


class Examples:
    def __init__(self, documents: Sequence[Document], network: TaggerNetwork) -> None:
        """Pauses, nouns and the usual case of words are learnt from those documents."""
        self._pieces, self._piece_count = WordPieces(network.vocabulary), len(network.vocabulary)
        self._pauses, self._cases = Pauses(documents), find_usual_cases(documents)
        self._marks = SpokenMarks(documents, network)

    def draw(
        self, documents: Sequence[Document], chance: Random, is_heard: bool = False
    ) -> Iterator[Example]:
        """One pass, in a random order. Text that `is_heard` has the recogniser's own pauses."""
        windows = [(document, span) for document in documents for span in self._cut(document.tokens, chance)]
        chance.shuffle(windows)
        for (tokens, style), span in windows:
            window = tokens[span]
            begins_sentence = not span.start or _is_last(tokens[span.start - 1])
            if not is_heard:
                window = self.vary(window, chance)
            yield self._label(window, style, begins_sentence, chance)

    def vary(self, tokens: list[Token], chance: Random) -> list[Token]:
        is_dictated = chance.random() < 0.15
        if chance.random() < (0.5 if is_dictated else 0.15):
            tokens = self._marks.plant_noun(tokens, chance)
        tokens = self._pauses.simulate(label_names(tokens), chance)
        tokens = dictate(tokens, chance) if is_dictated else tokens
        return [token._replace(pause_s=None) for token in tokens] if chance.random() < 0.1 else tokens

    def _cut(self, tokens: list[Token], chance: Random) -> Iterator[slice]:
        """Each ends at a pause, so that its last mark is as likely as when a speaker stops. About half are
        sentence ends. A few end anywhere, as those of a file do.
        """
        start = 0
        while start < len(tokens):
            last = min(start + chance.randrange(*chance.choice(_WINDOW_WORDS)), len(tokens)) - 1
            while last + 1 < len(tokens) and chance.random() > _SUDDEN_END_SHARE:
                if self._pauses.draw(tokens[last], chance) >= _STOPPING_PAUSE_S:
                    break
                last += 1
            earlier = range(start, max(start - 8, 0), -1)
            yield slice(next((at for at in earlier if _is_last(tokens[at - 1])), start), last + 1)
            start = last + 1

    def _label(self, tokens: list[Token], style: int, begins_sentence: bool, chance: Random) -> Example:
        # What follows the last word is not known, and nor is its pause.
        pauses_s = [*(token.pause_s for token in tokens[:-1]), None]
        pieces, pauses, ends = self._pieces.encode([token.word for token in tokens], pauses_s)
        labels = [(_NO_LABEL,) * 3] * len(pieces)
        for at, token in zip(ends, tokens, strict=True):
            case = (
                self._cases.get(token.word.lower(), _NO_LABEL) if begins_sentence else find_case(token.word)
            )
            is_unknown = token.mark == NO_MARK or (token.ends_turn and not token.ends_sentence)
            is_spoken = _NO_LABEL if token.is_spoken_mark is None else int(token.is_spoken_mark)
            labels[at] = (_NO_LABEL if is_unknown else _MARKS.index(token.mark), case, is_spoken)
            begins_sentence = _is_last(token)
            if is_spoken == _NO_LABEL and chance.random() < 0.015:  # misheard
                pieces[at], labels[at] = (
                    chance.randrange(3, self._piece_count),
                    (labels[at][0], _NO_LABEL, _NO_LABEL),
                )
        return Example(pieces, pauses, style, labels)


def _is_last(token: Token) -> bool:
    return token.ends_sentence or token.ends_turn


def batch(examples: Iterable[Example]) -> Iterator[list[list[Example]]]:
    """Two groups, each of one length, so that no work goes to padding."""
    waiting: defaultdict[int, list[Example]] = defaultdict(list)
    groups = []
    for example in examples:
        waiting[length := len(example.pieces)].append(example)
        if length * (len(waiting[length]) + 0.5) > BATCH_PIECES / 2:
            groups.append(waiting.pop(length))
        if len(groups) == 2:
            yield groups
            groups = []


def measure_loss(network: TaggerNetwork, groups: list[list[Example]]) -> Tensor:
    device, total = network.pieces.weight.device, torch.zeros(())
    for group in groups:
        pieces, pauses, styles, labels = (torch.tensor(c, device=device) for c in zip(*group, strict=True))
        marks, *others = network(pieces, pauses, styles).split(OUTPUTS, dim=2)
        for at, (logits, weight) in enumerate(zip((marks, *others), _LOSS_WEIGHTS, strict=True)):
            total = total + weight * cross_entropy(logits.transpose(1, 2), labels[..., at], reduction="sum")
        total = total + _LAST_WORD_WEIGHT * cross_entropy(marks[:, -2], labels[:, -2, 0], reduction="sum")
    return total / BATCH_PIECES
