"""Errors on audio that is quiet, padded, noisy, very short or not speech at all."""

import speechseq
from export.testbed.ordinary_audio import (
    CHANGES,
    share_of_digits_right,
    texts_for_noises,
    wer_after,
    wer_of_unequal_speakers,
)

if __name__ == "__main__":
    loaded = speechseq.load(plain=True)
    for name in CHANGES:
        print(f"{name}: WER {wer_after(loaded, name, utterances=50):.1f}")
    for apart in (15, 25, 30, 35):
        print(f"two speakers {apart} dB apart: WER {wer_of_unequal_speakers(loaded, apart, pairs=8):.1f}")
    print(f"digits: {share_of_digits_right(loaded):.0%} right")
    texts = texts_for_noises(loaded)
    print(f"no speech: words on {sum(map(bool, texts))} of {len(texts)} clips")
