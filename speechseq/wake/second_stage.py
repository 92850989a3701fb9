"""The second stage: the recogniser scores each candidate of the first stage."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.decoding.g2p import BLANK
from speechseq.decoding.keyword_spotting import KeywordSearch
from speechseq.decoding.phrase import Match, PhraseScorer
from speechseq.decoding.words import FrameWord
from speechseq.errors import SpeechseqError
from speechseq.models.phonemes.features import TICKS_PER_FRAME
from speechseq.models.protocol import AnyModel, FrameModel
from speechseq.wake import probe
from speechseq.wake.candidates import Candidate
from speechseq.wake.evidence import PhonemeFit, SecondEvidence, SpellingFit, fit_phonemes
from speechseq.wake.phrases import Phrase

_CONTEXT_FRAMES = 8
_SHORTEST_WINDOW_FRAMES = 25
_DRIFT_FRAMES = 5  # between the two stages' idea of where the phrase ends
_SHORT_LEAD_FRAMES = 4  # of background, where the stream has too little before the phrase
_ONSET_FRAMES = 2  # before the phrase's first token, which a misheard one may fill

_DRIFT_TICKS = 7  # as `_DRIFT_FRAMES`, for phonemes
_NO_MATCH_NATS = -100.0


class Window(NamedTuple):
    first_frame: int
    log_probs: Floats
    phonemes: Floats | None = None  # log-probabilities by tick


def verifier_of(model: AnyModel, doing: str = "check wake phrases") -> FrameModel:
    if not model.verifies_phrases:
        raise model.refusal(doing)
    return model.ctc(doing)


def excerpt_of(model: FrameModel, timeline: Timeline, start: int) -> Window:
    """From `start` to the present."""
    start, end = timeline.without_silent_edges(max(start, timeline.start), timeline.end)
    lead = _SHORT_LEAD_FRAMES if end - start < _SHORTEST_WINDOW_FRAMES else 0
    layers = probe.LAYERS if probe.fits(model) else ()
    first_frame, log_probs, values = model.encode_excerpt(timeline, start, end, lead, layers)
    return Window(first_frame, log_probs, None if values is None else probe.phonemes_in(values))


class SecondStage:
    """Holds no state of any stream."""

    def __init__(self, model: FrameModel, phrases: Sequence[Phrase]) -> None:
        self.model = model
        try:
            self._scorers = {
                phrase: [PhraseScorer(letters, model.vocabulary) for letters in phrase.spellings]
                for phrase in phrases
            }
        except ValueError as error:
            raise SpeechseqError(f"the model cannot spell {error.args[0]!r}, which a phrase has") from error

    def read_around(self, timeline: Timeline, candidates: Sequence[Candidate], earliest: int) -> Window:
        start = min(candidate.start for candidate in candidates) // TICKS_PER_FRAME - _CONTEXT_FRAMES
        return excerpt_of(
            self.model, timeline, max(min(start, timeline.end - _SHORTEST_WINDOW_FRAMES), earliest)
        )

    def evidence_for(self, candidate: Candidate, window: Window) -> SecondEvidence:
        match, origin = self.match(window, candidate), window.first_frame
        first, last = (tick // TICKS_PER_FRAME - origin for tick in (candidate.start, candidate.end))
        doubt = -float(window.log_probs[max(first - 1, 0) : last + 2].max(axis=1).sum())
        start = min(match.start - origin, first)
        before = window.log_probs[max(start - _CONTEXT_FRAMES, 0) : max(start - _ONSET_FRAMES, 0)]
        tokens = float((1 - np.exp(before[:, self.model.vocabulary.blank])).sum())
        return SecondEvidence(SpellingFit(match.log_ratio, doubt, tokens), _by_sound(window, candidate))

    def match(self, window: Window, candidate: Candidate) -> Match:
        """The best fit of the phrase that ends about where the candidate does, in the stream's frames."""
        first, end = window.first_frame, candidate.end // TICKS_PER_FRAME
        matches = [
            Match(match.log_ratio, first + match.start, first + match.end)
            for scorer in self._scorers[candidate.phrase]
            for match in scorer.matches(window.log_probs, ended=True)
            if abs(first + match.end - end) <= _DRIFT_FRAMES
        ]
        return max(matches, default=Match(_NO_MATCH_NATS, candidate.start // TICKS_PER_FRAME, end))

    def words(self, window: Window) -> list[FrameWord]:
        return self.model.best_words(self.model.search(window.first_frame, window.log_probs))


def _by_sound(window: Window, candidate: Candidate) -> PhonemeFit | None:
    if window.phonemes is None:
        return None
    variants, last = candidate.phrase.pronunciations, candidate.end - window.first_frame * TICKS_PER_FRAME
    earliest = min(max(last - _DRIFT_TICKS, 0), len(window.phonemes) - 1)
    scores, starts = KeywordSearch(variants, BLANK).feed(window.phonemes[: earliest + 2 * _DRIFT_TICKS], 0)
    tick, variant = divmod(int(scores[earliest:].argmax()) + earliest * len(variants), len(variants))
    score = max(float(scores[tick, variant]), _NO_MATCH_NATS)
    return fit_phonemes(window.phonemes, starts[tick, variant], tick + 1, variants[variant], score)
