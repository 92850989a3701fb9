"""Lines of text against their references, by several metrics."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from speechseq.errors import SpeechseqError
from speechseq.evaluation.scores.metrics import METRICS, Conventions, Counts, References, WordErrorRate
from speechseq.evaluation.scores.normalising import composed
from speechseq.evaluation.scores.significance import Resampling
from speechseq.files import name_of, problem
from speechseq.text.markup import read_lines

# Of what `score --json` and `evaluate --json` print.
FORMAT_VERSION = 1


class Scorer:
    def __init__(
        self, references: References, names: Sequence[str], conventions: Conventions, resampling: Resampling
    ) -> None:
        self.metrics = {name: METRICS[name](conventions) for name in names}
        self._references, self._resampling = references, resampling

    def count(self, outputs: Sequence[str]) -> dict[str, Counts]:
        counts = {name: metric.count(outputs, self._references) for name, metric in self.metrics.items()}
        if any(isinstance(m, WordErrorRate) and not counts[n][:, 3].any() for n, m in self.metrics.items()):
            raise SpeechseqError("the normaliser leaves no word of the references; try --normalizer none")
        return counts

    def scores(self, counts: dict[str, Counts]) -> dict[str, Any]:
        """Each score under its metric's name, and under `details` all that goes with it."""
        details = {
            name: {
                "interval": self._resampling.interval(metric, counts[name]),
                **metric.parts(counts[name].sum(axis=0)),
                "settings": metric.settings(len(self._references[0])),
            }
            for name, metric in self.metrics.items()
        }
        scores = {name: metric.score(counts[name].sum(axis=0)) for name, metric in self.metrics.items()}
        bootstrap = {"resamples": self._resampling.resamples, "seed": self._resampling.seed}
        return scores | {"details": details, "lines": len(self._references), "bootstrap": bootstrap}

    def comparison(self, first: dict[str, Counts], second: dict[str, Counts]) -> dict[str, Any]:
        return {
            name: {"score": metric.score(second[name].sum(axis=0))}
            | self._resampling.compare(metric, first[name], second[name])
            for name, metric in self.metrics.items()
        }


def read_parallel(outputs: Sequence[Path], references: Sequence[Path]) -> tuple[list[list[str]], References]:
    """Each system's lines, and each line's references. An output may be an empty line."""
    streams = [_without_blank_end(read_lines(path), 0) for path in references]
    for path, lines in zip(references, streams, strict=True):
        for number, line in enumerate(lines or [""], 1):
            if not composed(line):
                raise problem(path, number, "the reference is empty")
    count = len(streams[0])
    # A file with nothing in it is how a recording without speech is transcribed.
    systems = [_without_blank_end(read_lines(path) or [""], count) for path in outputs]
    for path, lines in zip([*references, *outputs], streams + systems, strict=True):
        if len(lines) != count:
            raise problem(
                path,
                min(len(lines), count) + 1,
                f"the line counts differ: it has {len(lines)}, and {name_of(references[0])} has {count}",
            )
    return systems, list(zip(*streams, strict=True))


def _without_blank_end(lines: list[str], keeping: int) -> list[str]:
    while len(lines) > keeping and not lines[-1].strip():
        lines.pop()
    return lines
