"""Fits the weights of `speechseq/pipeline/language_check.py`, and prints them.

python -m export.language_check
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize  # type: ignore[import-untyped]

from export.testbed.language_trials import Trial, list_english, list_foreign
from speechseq.audio.chunking import cut_into_chunks
from speechseq.pipeline.language_check import extract_features, samples_of, split_into_stretches
from speechseq.pipeline.loading import load_pipeline
from speechseq.pipeline.stages import Pipeline

_WEIGHT_DECAY = 0.01


def extract_rows(pipeline: Pipeline, trial: Trial) -> Iterator[tuple[float, ...]]:
    """Of each stretch that is long enough to be judged, and that its words leave in doubt."""
    for chunk in cut_into_chunks([trial.samples]):
        heard = pipeline.model.decode(chunk, pipeline.model.encode(chunk))
        for stretch in split_into_stretches(chunk, heard.words if heard.is_speech else []):
            if not (stretch.is_sure or stretch.is_short):
                shares = pipeline.languages.identify(samples_of(stretch), may_download=True)
                assert shares
                yield extract_features(stretch.words, shares)


def main() -> None:
    pipeline = load_pipeline(device="cpu", plain=True)
    english = [trial for trials in list_english("fitted").values() for trial in trials]
    signed = np.array(
        [
            np.multiply(row, 1 if trial.language != "en" else -1)
            for trial in list_foreign("fitted") + english
            for row in extract_rows(pipeline, trial)
        ]
    )
    fitted = minimize(
        lambda weights: np.logaddexp(0, -signed @ weights).sum() + _WEIGHT_DECAY * weights[1:] @ weights[1:],
        np.zeros(signed.shape[1]),
    )
    foreign = int((signed[:, 0] > 0).sum())
    print(f"{foreign} foreign and {len(signed) - foreign} English stretches: {fitted.x.round(2).tolist()}")


if __name__ == "__main__":
    main()
