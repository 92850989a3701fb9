"""Speech as the recogniser hears and times it, with marks from a reference or from the transducer."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import groupby, islice, pairwise
from pathlib import Path

import speechseq
from export.tagger.prose import NO_MARK, Document, Token
from export.testbed.corpus import Clip, clips, joined
from export.testbed.marks import Written, list_interviews, paired, reference_of, written
from speechseq.audio.units import SAMPLE_RATE
from speechseq.defaults import DEFAULT_MODEL, TRANSDUCER_MODEL

_READERS, _READER_S = 24, 50
_SENTENCE_GROUPS, _GROUP = 60, 5


def hear_interviews(work: Path) -> list[Document]:
    return [_label(_hear([clip], DEFAULT_MODEL, work), written(clip.text)) for clip in list_interviews(True)]


def hear_readers(work: Path) -> Iterator[Document]:
    """Sentences that many people read, with their own marks, and chapters, whose marks are model-labelled."""
    sentences = [clip for clip in clips("speech/train-more") if clip.text and not clip.text.isupper()]
    for first in range(0, _SENTENCE_GROUPS * _GROUP, _GROUP):
        group = sentences[first : first + _GROUP]
        yield _label(_hear(group, DEFAULT_MODEL, work), reference_of(group))
    books = sorted((c for c in clips("speech/train") if c.speaker.isdecimal()), key=lambda clip: clip.path)
    for _, own in islice(groupby(books, lambda clip: clip.speaker), _READERS):
        passage: list[Clip] = []
        for clip in own:
            passage += [clip] if sum(one.duration for one in passage) < _READER_S else []
        marked = " ".join(word for word, _, _ in _hear(passage, TRANSDUCER_MODEL, work))
        yield _label(_hear(passage, DEFAULT_MODEL, work), written(marked))


def _hear(parts: Sequence[Clip], model: str, work: Path) -> list[tuple[str, float, float]]:
    path = work / "heard" / f"{parts[0].path.stem}-{Path(model).name}.json"
    if not path.exists():
        words = _load(model)(joined(parts)[0], sample_rate=SAMPLE_RATE).words
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps([(word.word, word.start, word.end) for word in words]), encoding="utf-8")
    return [(word, start, end) for word, start, end in json.loads(path.read_text(encoding="utf-8"))]


@cache
def _load(model: str) -> Callable[..., speechseq.Transcript]:
    return speechseq.load(model, language="en", plain=model == DEFAULT_MODEL).transcribe


def _label(words: Sequence[tuple[str, float, float]], reference: list[Written]) -> Document:
    """A word that the reference lacks, such as a stutter, has no label."""
    pairs = [pair for pair in paired(reference, [Written(word, "") for word, _, _ in words]) if pair[1]]
    pauses_s = [*(after[1] - before[2] for before, after in pairwise(words)), None]
    tokens = [
        Token(
            wanted.word if wanted and wanted.word.lower() == word else word,
            wanted.mark if wanted else NO_MARK,
            pause,
        )
        for (wanted, _), (word, _, _), pause in zip(pairs, words, pauses_s, strict=True)
    ]
    return Document(tokens)
