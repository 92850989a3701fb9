"""Small networks that turn a candidate's evidence into the odds that the phrase was said.

A margin is twice the log-odds over those of the default threshold. `export/verifier.py` trains them.
"""

import math
from functools import cache

from speechseq.decoding.rivals import SURE, sureness_in_nats
from speechseq.runtime.small_runner import SmallRunner
from speechseq.wake import DATA
from speechseq.wake.evidence import FirstEvidence, SecondEvidence, features_of

# By the evidence that each takes: the first stage's, the recogniser's spelling too, and the probe's too.
KINDS = ("light", "spelling", "full")
GATE_KEY = "speechseq.gate"

_CLEAR_NATS = math.log(100)
_MOST_DOUBT_NATS = 1.5  # beyond this the recogniser is guessing, as it does at an accent
_RHYME_PHONEMES = 3  # words that differ in more may be another talker's
_RHYME_MARGIN_NATS = -12.5  # beyond the reach of any sensitivity and of what was learnt


def margin_of(first: FirstEvidence, second: SecondEvidence | None = None) -> float:
    kind = KINDS[sum(part is not None for part in second or ())]
    [[margin]], _ = _network(kind).run(features_of(first, second)[None], [])
    return min(float(margin), _RHYME_MARGIN_NATS) if is_clear_rhyme(second) else float(margin)


def is_clear_rhyme(second: SecondEvidence | None) -> bool:
    """The recogniser hears other words, and the probe bears it out. No fitted odds may outweigh that.

    The recogniser alone is not enough: it writes "a computer" for "hey computer", and is sure of it.
    """
    if second is None or second.by_sound is None:
        return False
    words, sounds = second.by_spelling, second.by_sound.fit
    is_rhyme = words.score < -_CLEAR_NATS and 0 < words.phonemes_changed <= _RHYME_PHONEMES
    # A phoneme can be absent through noise too, so that takes a word which the recogniser is sure of.
    is_absent = sounds.lowest_peak < -_CLEAR_NATS and words.surest_rival >= sureness_in_nats(SURE)
    return is_rhyme and words.doubt < _MOST_DOUBT_NATS and (is_absent or sounds.surest_other > _CLEAR_NATS)


def is_worth_checking(light_margin: float) -> bool:
    """Whether to ask the recogniser, which is where the processor's time goes."""
    return light_margin >= float(_network("light").metadata[GATE_KEY])


@cache
def _network(kind: str) -> SmallRunner:
    return SmallRunner(DATA / f"verifier-{kind}.onnx")
