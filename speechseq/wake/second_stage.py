"""The recogniser's verify of a candidate."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk, chunk_of
from speechseq.audio.cmvn import excerpt
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import seconds
from speechseq.decoding.keyword_spotting import KeywordSearch
from speechseq.decoding.phrase import Match, PhraseScorer
from speechseq.decoding.words import FrameWord
from speechseq.errors import SpeechseqError
from speechseq.models.ctc import CtcModel
from speechseq.models.phonemes.features import TICKS_PER_FRAME
from speechseq.wake import probe
from speechseq.wake.calibration import Fit, VerifierScore
from speechseq.wake.candidates import Candidate
from speechseq.wake.dictionary import BLANK
from speechseq.wake.phrases import Phrase

# All in frames.
_CONTEXT = 8
_SHORTEST_WINDOW = 25
_DRIFT = 5  # between the two stages' idea of where the phrase ends
_SHORT_LEAD = 4  # of background, where the stream has too little before the phrase
_ONSET = 2  # before the phrase's first token, which a misheard one may fill

_DRIFT_IN_TICKS = 7  # as `_DRIFT`, for phonemes
_NO_MATCH = -100.0


class Window(NamedTuple):
    chunk: Chunk
    log_probs: Floats
    phonemes: Floats | None = None  # log-probabilities by tick


def excerpt_of(model: CtcModel, timeline: Timeline, start: int) -> Window:
    """From `start` to the present."""
    start, end = timeline.without_silent_edges(max(start, timeline.start), timeline.end)
    lead = _SHORT_LEAD if end - start < _SHORTEST_WINDOW else 0
    features, unused = excerpt(timeline.power(start, end), lead), np.zeros(0, np.float32)
    chunk = Chunk(features, start - lead, seconds(start), seconds(end), unused, unused)
    if not probe.fits(model.runner.sizes):
        return Window(chunk, model.runner.read([chunk.features])[0])
    [log_probs], [values] = model.runner.read_inside(chunk.features[None], probe.LAYERS)
    return Window(chunk, log_probs, probe.phonemes_in(values))


class SecondStage:
    """Holds no state of any stream."""

    def __init__(self, model: CtcModel, phrases: Sequence[Phrase]) -> None:
        self.model = model
        try:
            self._scorers = {
                phrase: [PhraseScorer(letters, model.vocabulary) for letters in phrase.spellings]
                for phrase in phrases
            }
        except ValueError as error:
            raise SpeechseqError(f"the model cannot spell {error.args[0]!r}, which a phrase has") from error

    def read(self, timeline: Timeline, start: int, end: int) -> Window:
        chunk = chunk_of(timeline, max(start, timeline.start), end)
        return Window(chunk, self.model.runner.read([chunk.features])[0])

    def read_around(self, timeline: Timeline, candidates: Sequence[Candidate], earliest: int) -> Window:
        start = min(candidate.start for candidate in candidates) // TICKS_PER_FRAME - _CONTEXT
        return excerpt_of(self.model, timeline, max(min(start, timeline.end - _SHORTEST_WINDOW), earliest))

    def verify(self, window: Window, candidate: Candidate) -> VerifierScore:
        match, origin = self.match(window, candidate), window.chunk.first_frame
        first, last = (tick // TICKS_PER_FRAME - origin for tick in (candidate.start, candidate.end))
        doubt = -float(window.log_probs[max(first - 1, 0) : last + 2].max(axis=1).sum())
        start = min(match.start - origin, first)
        before = window.log_probs[max(start - _CONTEXT, 0) : max(start - _ONSET, 0)]
        follows_words = bool((before.argmax(axis=1) != self.model.vocabulary.blank).any())
        by_spelling = Fit(match.log_ratio, doubt)
        # Where the probe does not fit the model, the spelling stands for both.
        return VerifierScore(by_spelling, _by_sound(window, candidate) or by_spelling, follows_words)

    def match(self, window: Window, candidate: Candidate) -> Match:
        """The best fit of the phrase that ends about where the candidate does, in the stream's frames."""
        first, end = window.chunk.first_frame, candidate.end // TICKS_PER_FRAME
        matches = [
            Match(match.log_ratio, first + match.start, first + match.end)
            for scorer in self._scorers[candidate.phrase]
            for match in scorer.matches(window.log_probs, ended=True)
            if abs(first + match.end - end) <= _DRIFT
        ]
        return max(matches, default=Match(_NO_MATCH, candidate.start // TICKS_PER_FRAME, end))

    def words(self, window: Window) -> list[FrameWord]:
        return self.model.best_words(self.model.search(window.chunk, window.log_probs))


def _by_sound(window: Window, candidate: Candidate) -> Fit | None:
    if window.phonemes is None:
        return None
    first, last = (t - window.chunk.first_frame * TICKS_PER_FRAME for t in (candidate.start, candidate.end))
    scores, _ = KeywordSearch(candidate.phrase.pronunciations, BLANK).feed(window.phonemes, 0)
    score = np.max(scores[max(last - _DRIFT_IN_TICKS, 0) : last + _DRIFT_IN_TICKS], initial=_NO_MATCH)
    return Fit(float(score), -float(window.phonemes[max(first - 2, 0) : last + 3].max(axis=1).sum()))
