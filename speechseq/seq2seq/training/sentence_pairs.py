"""What a translator learns from: two files of sentences, and perhaps their word alignment."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from speechseq.errors import SpeechseqError
from speechseq.evaluation.text_files import lines_beside
from speechseq.files import problem
from speechseq.seq2seq.subwords import LONGEST_SENTENCE, Subwords
from speechseq.text.markup import read_lines

Links = Sequence[tuple[int, int]]  # source position, target position
_log = logging.getLogger(__name__)


class Pair(NamedTuple):
    source: str
    target: str
    links: Links = ()  # between words


class Example(NamedTuple):
    source: list[int]
    target: list[int]
    links: Links = ()  # between tokens

    def opposite(self) -> "Example":
        return Example(self.target, self.source, [(j, i) for i, j in self.links])


def read_pairs(source: Path, target: Path, alignment: Path | None = None) -> list[Pair]:
    sources = read_lines(source)
    targets = lines_beside(target, sources, source)
    pairs = list(map(Pair, sources, targets))
    if alignment:
        lines = enumerate(zip(pairs, lines_beside(alignment, sources, source), strict=False), 1)
        pairs = [pair._replace(links=_links(line, pair, alignment, number)) for number, (pair, line) in lines]
    if halves := [
        n for n, pair in enumerate(pairs, 1) if bool(pair.source.strip()) != bool(pair.target.strip())
    ]:
        _log.warning(
            "%s: skipped %d pairs with one side blank, first on line %d", source, len(halves), halves[0]
        )
    if not (pairs := [pair for pair in pairs if pair.source.strip() and pair.target.strip()]):
        raise SpeechseqError(f"{source} and {target} hold no pair of sentences")
    return pairs


def examples_of(pairs: Sequence[Pair], sources: Subwords, targets: Subwords) -> list[Example]:
    """A link between two words joins all their subwords."""
    examples = []
    for pair in pairs:
        source, target = sources.tokens(pair.source), targets.tokens(pair.target)
        if max(len(source), len(target)) > LONGEST_SENTENCE:
            continue
        links = []
        if linked := set(pair.links):
            left, right = sources.word_numbers(source), targets.word_numbers(target)
            links = [(i, j) for i, a in enumerate(left) for j, b in enumerate(right) if (a, b) in linked]
        examples.append(Example(source, target, links))
    if not examples:
        raise SpeechseqError(f"every pair has over {LONGEST_SENTENCE} subwords; give one sentence a line")
    if skipped := len(pairs) - len(examples):
        _log.warning("skipped %d pairs of over %d subwords", skipped, LONGEST_SENTENCE)
    return examples


def _links(line: str, pair: Pair, path: Path, number: int) -> Links:
    """Pharaoh's format: `0-2` joins the first word of the source to the third of the target."""
    links, sizes = [], (len(pair.source.split()), len(pair.target.split()))
    for link in line.split():
        if not (found := re.fullmatch(r"(\d{1,9})-(\d{1,9})", link)):
            raise problem(path, number, f"{link!r} is not a link such as 0-2")
        links.append((int(found[1]), int(found[2])))
        if links[-1][0] >= sizes[0] or links[-1][1] >= sizes[1]:
            words = f"{sizes[0]} and {sizes[1]} words"
            raise problem(path, number, f"{link} lies outside sentences of {words}; links count from 0")
    return links
