"""The wake word's first stage: a small phoneme network, and the search for phrases in what it hears."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.timeline import Timeline
from speechseq.decoding.g2p import PHONEMES
from speechseq.models.phonemes.features import TICKS_PER_FRAME
from speechseq.models.phonemes.model import phoneme_network
from speechseq.models.phonemes.streaming import LOOKAHEAD_TICKS, Heard, PhonemeStream
from speechseq.runtime.small_runner import SmallRunner
from speechseq.wake import DATA
from speechseq.wake.candidates import Candidate, Candidates
from speechseq.wake.evidence import CONTEXT_TICKS, FirstEvidence, weigh_first
from speechseq.wake.phrases import Phrase

BANDS = 80  # of the timeline, where no recogniser has a say
FIRST_STAGE_FILE = DATA / "first-stage.onnx"
_KEPT_TICKS = 250


@cache
def wake_network() -> SmallRunner:
    """The phoneme network, trained on for rooms, music and other talkers."""
    return SmallRunner(FIRST_STAGE_FILE)


def network_for(phrase: Phrase) -> SmallRunner:
    """A trained head reads the embeddings of the network that it was trained on."""
    return phoneme_network() if phrase.head else wake_network()


def heard_in(features: Floats, network: SmallRunner) -> Heard:
    """A whole clip, which should end in `LOOKAHEAD_TICKS` ticks of background."""
    results, _ = network.run(features, network.initial_state())
    return Heard(0, *(result[LOOKAHEAD_TICKS:] for result in results))


class FirstStage:
    """One network on one stream, and the candidates for the phrases that use it."""

    def __init__(self, network: SmallRunner, phrases: Sequence[Phrase]) -> None:
        self._network, self._stream = network, PhonemeStream(network=network)
        self.candidates = Candidates(phrases)
        self._log_probs, self._first_tick = np.zeros((0, len(PHONEMES)), np.float32), 0

    def take_ripe(self, timeline: Timeline, ended: bool) -> list[Candidate]:
        """Hears what is new in the timeline first."""
        if heard := self._stream.hear(timeline, timeline.end, ended):
            self.candidates.feed(heard)
            goes_on = heard.first_tick == self._first_tick + len(self._log_probs)
            kept = self._log_probs[-_KEPT_TICKS:] if goes_on else self._log_probs[:0]
            self._log_probs = np.concatenate([kept, heard.log_probs])
            self._first_tick = heard.first_tick - len(kept)
        return self.candidates.take_ripe(ended or heard is None)

    def evidence_for(self, candidate: Candidate, timeline: Timeline) -> FirstEvidence:
        frame = max((candidate.start - CONTEXT_TICKS) // TICKS_PER_FRAME, timeline.start)
        firsts = self._first_tick, frame * TICKS_PER_FRAME
        return weigh_first(candidate, self._log_probs, timeline.power(frame, timeline.end), firsts)

    def find_onset(self, candidate: Candidate) -> int:
        """The tick. The wake network peaks later in a sound than the one that trained heads use."""
        return candidate.start if self._network is phoneme_network() else candidate.start - 1

    def log_probs_of(self, candidate: Candidate) -> Floats:
        start, end = candidate.start - self._first_tick, candidate.end - self._first_tick
        return self._log_probs[max(start - 1, 0) : end + 1]

    def forget_before(self, frame: int) -> None:
        self._stream = PhonemeStream(frame, self._network)
        self.candidates.drop_before(frame * TICKS_PER_FRAME - 1)
