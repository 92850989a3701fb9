"""The second stage: the recogniser scores each candidate of the first stage."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.decoding.g2p import BLANK
from speechseq.decoding.keyword_spotting import KeywordSearch
from speechseq.decoding.phrase import Match, PhraseScorer
from speechseq.decoding.rivals import QUIET_SNR_DB, Hearing, Span, sureness_in_nats
from speechseq.decoding.words import FrameWord
from speechseq.errors import SpeechseqError
from speechseq.models.phonemes.features import TICKS_PER_FRAME
from speechseq.models.protocol import AnyModel, FrameModel
from speechseq.wake import probe
from speechseq.wake.candidates import Candidate
from speechseq.wake.evidence import (
    FOLLOWING_TICKS,
    SecondEvidence,
    SoundFit,
    SpellingFit,
    fit_phonemes,
)
from speechseq.wake.phrases import Phrase, letters_of, words_of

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
        (match, spelling), origin = self._find_best_spelling(window, candidate), window.first_frame
        first, last = (tick // TICKS_PER_FRAME - origin for tick in (candidate.start, candidate.end))
        doubt = -float(window.log_probs[max(first - 1, 0) : last + 2].max(axis=1).sum())
        start = min(match.start - origin, first)
        before = window.log_probs[max(start - _CONTEXT_FRAMES, 0) : max(start - _ONSET_FRAMES, 0)]
        tokens = float((1 - np.exp(before[:, self.model.vocabulary.blank])).sum())
        spans = self._compare(window, candidate.phrase, spelling, range(start, max(match.end - origin, last)))
        surest = max(span.evidence.surest_real_rival for span in spans)
        changed = sum(span.evidence.consonants_changed + span.evidence.vowels_changed for span in spans)
        fit = SpellingFit(match.log_ratio, doubt, tokens, sureness_in_nats(surest), changed)
        return SecondEvidence(fit, _by_sound(window, candidate))

    def match(self, window: Window, candidate: Candidate) -> Match:
        """The best fit of the phrase that ends about where the candidate does, in the stream's frames."""
        return self._find_best_spelling(window, candidate)[0]

    def _find_best_spelling(self, window: Window, candidate: Candidate) -> tuple[Match, str]:
        first, end, phrase = window.first_frame, candidate.end // TICKS_PER_FRAME, candidate.phrase
        matches = [
            (Match(match.log_ratio, first + match.start, first + match.end), spelling)
            for spelling, scorer in zip(phrase.spellings, self._scorers[phrase], strict=True)
            for match in scorer.matches(window.log_probs, ended=True)
            if abs(first + match.end - end) <= _DRIFT_FRAMES
        ]
        nowhere = Match(_NO_MATCH_NATS, candidate.start // TICKS_PER_FRAME, end)
        return max(matches, default=(nowhere, phrase.spellings[0]))

    def _compare(self, window: Window, phrase: Phrase, spelling: str, frames: range) -> list[Span]:
        """The phrase against the words that the model hears in those frames unaided."""
        hearing = Hearing(window.log_probs, self.model.vocabulary, QUIET_SNR_DB)
        heard = [word for word in hearing.words if word.start < frames.stop and frames.start < word.end]
        own = range(heard[0].start, heard[-1].end) if heard else range(0)
        words = words_of(phrase.text) if spelling == letters_of(phrase.text) else [spelling]
        cuts = np.linspace(max(frames.start, 0), frames.stop, len(words) + 1).round().astype(int).tolist()
        wanted = [FrameWord(word, *place, 1.0) for word, place in zip(words, pairwise(cuts), strict=True)]
        return hearing.within(own).compare(wanted)

    def words(self, window: Window) -> list[FrameWord]:
        return self.model.best_words(self.model.search(window.first_frame, window.log_probs))


def _by_sound(window: Window, candidate: Candidate) -> SoundFit | None:
    if window.phonemes is None:
        return None
    variants, last = candidate.phrase.pronunciations, candidate.end - window.first_frame * TICKS_PER_FRAME
    earliest = min(max(last - _DRIFT_TICKS, 0), len(window.phonemes) - 1)
    scores, starts = KeywordSearch(variants, BLANK).feed(window.phonemes[: earliest + 2 * _DRIFT_TICKS], 0)
    tick, variant = divmod(int(scores[earliest:].argmax()) + earliest * len(variants), len(variants))
    score = max(float(scores[tick, variant]), _NO_MATCH_NATS)
    fit = fit_phonemes(window.phonemes, starts[tick, variant], tick + 1, variants[variant], score)
    # Its last phoneme may be held for a tick more.
    return SoundFit(fit, (1 - np.exp(window.phonemes[tick + 2 :, BLANK][:FOLLOWING_TICKS])).sum())
