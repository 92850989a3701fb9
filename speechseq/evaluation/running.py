"""Runs a recogniser over utterances by the same code as `transcribe` and `listen`, and times it."""

import difflib
import time
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from speechseq.arrays import Floats
from speechseq.audio.sources import Recording
from speechseq.audio.units import SAMPLE_RATE
from speechseq.decoding.marks import plain
from speechseq.errors import AudioError
from speechseq.evaluation.datasets import Utterance
from speechseq.languages import spaced
from speechseq.pipeline.stages import Pipeline
from speechseq.pipeline.transcription import End, transcribe_all
from speechseq.progress import Progress, no_progress
from speechseq.recognizer import Recognizer
from speechseq.results import Word


@dataclass(frozen=True)
class Live:
    finals: str
    commits: str
    lags: list[float]  # of each committed word that the file's transcript has too
    computing: float


@dataclass(frozen=True)
class Outcome:
    utterance: Utterance
    seconds: float
    chunks: list[str]  # the text of each chunk that the file was cut into; empty where it was dropped
    language: str
    live: Live | None = None
    words: tuple[Word, ...] = ()  # kept only where speakers will be scored
    warnings: tuple[str, ...] = ()

    @property
    def file_text(self) -> str:
        return spaced(filter(None, self.chunks))

    @property
    def text(self) -> str:
        return self.live.finals if self.live else self.file_text


@dataclass
class Run:
    outcomes: list[Outcome] = field(default_factory=list)
    unreadable: list[AudioError] = field(default_factory=list)
    computing: float = 0.0  # seconds, with decoding and without loading

    @property
    def seconds(self) -> float:
        return sum(outcome.seconds for outcome in self.outcomes)


class Measured:
    """A recording that counts its samples, since a header's duration may be wrong or missing."""

    def __init__(self, recording: Recording) -> None:
        self._recording, self.name, self.seconds = recording, recording.name, 0.0
        self.duration: float | None = None

    @property
    def warnings(self) -> tuple[str, ...]:
        return self._recording.warnings

    def __iter__(self) -> Iterator[Floats]:
        for block in self._recording:
            self.seconds += len(block) / SAMPLE_RATE
            yield block


def run_files(pipeline: Pipeline, utterances: Sequence[Utterance], progress: Progress = no_progress) -> Run:
    run = Run()
    recordings = [Measured(utterance.recording()) for utterance in utterances]
    started = time.perf_counter()
    for update in transcribe_all(pipeline, recordings, nbest=1):
        done = len(run.outcomes) + len(run.unreadable)
        progress("Recognising", done, len(utterances))
        if not isinstance(update, End):
            continue
        if update.error:
            run.unreadable.append(update.error)
        else:
            utterance, language = utterances[done], update.transcript.language
            words, texts = update.transcript.words if utterance.turns else (), chunk_texts(update)
            seconds, warnings = recordings[done].seconds, update.transcript.warnings
            run.outcomes.append(Outcome(utterance, seconds, texts, language, words=words, warnings=warnings))
    run.computing = time.perf_counter() - started
    return run


def chunk_texts(end: End) -> list[str]:
    """The transcript's words, by the chunk in which each begins."""
    cuts, texts = end.chunk_ends[:-1], [list[str]() for _ in end.chunk_ends]
    for word in end.transcript.words:
        texts[bisect(cuts, word.start)].append(word.word)
    return list(map(spaced, texts))


def run_live(pipeline: Pipeline, utterances: Sequence[Utterance], progress: Progress = no_progress) -> Run:
    run = Run()
    for done, utterance in enumerate(utterances):
        progress("Listening", done, len(utterances))
        try:
            run.outcomes.append(outcome := listen_to(pipeline, utterance, utterance.recording))
        except AudioError as error:
            run.unreadable.append(error)
        else:
            run.computing += outcome.live.computing if outcome.live else 0
    return run


def listen_to(pipeline: Pipeline, utterance: Utterance, recording: Callable[[], Recording]) -> Outcome:
    """As one stream. It is read as a file too, untimed, for the word ends that lag is measured from."""
    source, started = Measured(recording()), time.perf_counter()
    events = [e for e in Recognizer(pipeline).listen(source, sample_rate=SAMPLE_RATE) if e.type != "partial"]
    computing = time.perf_counter() - started
    *_, end = transcribe_all(pipeline.freeze(), [recording()], nbest=1)
    assert isinstance(end, End)
    texts = chunk_texts(end)
    commits = [(word.word, event.at) for event in events if event.type == "commit" for word in event.words]
    live = Live(
        spaced(event.text for event in events if event.type == "final" and event.text),
        spaced(word for word, _ in commits),
        commit_lags(commits, end.transcript.words),
        computing,
    )
    return Outcome(utterance, source.seconds, texts, end.transcript.language, live, warnings=source.warnings)


def commit_lags(commits: Sequence[tuple[str, float]], words: Sequence[Word]) -> list[float]:
    """When each word was committed, less its end in the file's transcript."""
    in_file, committed = [word.word for word in words], [text for text, _ in commits]
    first, second = ([plain(text) for text in texts] for texts in (in_file, committed))
    return [
        commits[block.b + offset][1] - words[block.a + offset].end
        for block in difflib.SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
        for offset in range(block.size)
    ]
