"""Small networks that turn a candidate's evidence into the odds that the phrase was said.

A margin is twice the log-odds over those of the default threshold. `export/verifier.py` trains them.
"""

from functools import cache

from speechseq.runtime.small_runner import SmallRunner
from speechseq.wake import DATA
from speechseq.wake.evidence import FirstEvidence, SecondEvidence, features_of

# By the evidence that each takes: the first stage's, the recogniser's spelling too, and the probe's too.
KINDS = ("light", "spelling", "full")
GATE_KEY = "speechseq.gate"


def margin_of(first: FirstEvidence, second: SecondEvidence | None = None) -> float:
    kind = KINDS[sum(part is not None for part in second or ())]
    [[margin]], _ = _network(kind).run(features_of(first, second)[None], [])
    return float(margin)


def is_worth_checking(light_margin: float) -> bool:
    """Whether to ask the recogniser, which is where the processor's time goes."""
    return light_margin >= float(_network("light").metadata[GATE_KEY])


@cache
def _network(kind: str) -> SmallRunner:
    return SmallRunner(DATA / f"verifier-{kind}.onnx")
