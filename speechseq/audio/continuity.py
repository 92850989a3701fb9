"""Whether one piece of 16 kHz audio carries on the waveform of another, sample for sample.

A like voice or a like room is not enough: the resonances and the pitch must keep their phase across the seam.
So a seam in silence or hiss shows nothing. The constants were fitted on training speech and noise, and
`benchmarks/servers/handover.py` counts the errors on other recordings.
"""

import numpy as np
from numpy.typing import NDArray

SEAM_SAMPLES = 384  # that are needed on each side
_ORDER = 32  # of the linear predictor
_PERIOD_SAMPLES = range(32, 280)  # 57 to 500 Hz
_ROUNDING_POWER = 0.1  # of 16-bit samples
_SOFT_LIMIT_NATS = 3.0  # beyond this the predictor's evidence grows slowly, since speech is not stationary
_LEAST_EVIDENCE = 5.8

_Signal = NDArray[np.float64]


def measure_continuity(before: NDArray[np.int16], after: NDArray[np.int16]) -> float:
    """Above 0 if `after` goes on where `before` stops."""
    if min(len(before), len(after)) < SEAM_SAMPLES:
        return -np.inf
    joined = np.concatenate([before[-SEAM_SAMPLES:], after[:SEAM_SAMPLES]]).astype(np.float64)
    predictors, errors = _fit_predictors(joined.reshape(2, -1))
    gain = np.mean([_measure_prediction_gain(way, predictors, errors) for way in (joined, joined[::-1])])
    limited = _SOFT_LIMIT_NATS * np.arcsinh(gain / _SOFT_LIMIT_NATS)
    return float(limited + _measure_periodicity(np.diff(joined, prepend=joined[0])) - _LEAST_EVIDENCE)


def _fit_predictors(sides: _Signal) -> tuple[_Signal, _Signal]:
    """Burg's method on both sides, never across the seam. By order: the filter, and its relative error."""
    predictors, errors = np.zeros((_ORDER + 1, _ORDER + 1)), np.ones(_ORDER + 1)
    predictors[:, 0] = 1
    forward = backward = sides
    for order in range(1, _ORDER + 1):
        forward, backward = forward[:, 1:], backward[:, :-1]
        power = (forward**2 + backward**2).sum() + _ROUNDING_POWER * SEAM_SAMPLES
        reflection = -2 * (forward * backward).sum() / power
        forward, backward = forward + reflection * backward, backward + reflection * forward
        lower = predictors[order - 1, : order + 1]
        predictors[order, : order + 1] = lower + reflection * lower[::-1]
        errors[order] = errors[order - 1] * (1 - reflection**2)
    return predictors, errors


def _measure_prediction_gain(joined: _Signal, predictors: _Signal, errors: _Signal) -> float:
    """The log-likelihood ratio of the samples after the seam, with and without those before it."""
    latest_first = joined[SEAM_SAMPLES + np.arange(_ORDER)[:, None] - np.arange(_ORDER + 1)]
    alone = ((predictors[:-1] * latest_first).sum(axis=1) ** 2 + _ROUNDING_POWER) / errors[:-1]
    helped = ((latest_first @ predictors[-1]) ** 2 + _ROUNDING_POWER) / errors[-1]
    return float(_ORDER * np.log(alone.sum() / helped.sum()) + np.log(errors[:-1] / errors[-1]).sum()) / 2


def _measure_periodicity(joined: _Signal) -> float:
    """How surely the period after the seam repeats the one before it, in standard deviations."""
    surest = 0.0
    for period in _PERIOD_SAMPLES:
        last, first = joined[SEAM_SAMPLES - period : SEAM_SAMPLES + period].reshape(2, -1)
        likeness = min(max(float(2 * last @ first / (last @ last + first @ first + 1)), 0), 0.999)
        surest = max(surest, -period / 2 * np.log(1 - likeness**2))
    return float(np.sqrt(surest))
