"""The wake word's first stage on a whole clip. On a live signal it is a `PhonemeStream`."""

from speechseq.arrays import Floats
from speechseq.models.phonemes.model import phoneme_network
from speechseq.models.phonemes.streaming import LOOKAHEAD_TICKS, Heard

BANDS = 80  # of the timeline, where no recogniser has a say


def heard_in(features: Floats) -> Heard:
    """A whole clip, which should end in `LOOKAHEAD_TICKS` ticks of background."""
    results, _ = phoneme_network().run(features, phoneme_network().initial_state())
    return Heard(0, *(result[LOOKAHEAD_TICKS:] for result in results))
