"""Runs a transducer's decoder. Its products are tiny, so one CPU core does them wherever the encoder is."""

from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.models.engines import Engine


class Prediction(NamedTuple):
    output: Floats
    hidden: Floats
    cell: Floats


class TransducerRunner:
    def __init__(self, engine: Engine) -> None:
        self._predictor, self._joint = engine.open("predictor"), engine.open("joint")
        zeros = np.zeros((engine.config.decoder_layers, 1, engine.config.decoder_width), np.float32)
        self.first = self.predict(Prediction(zeros, zeros, zeros), engine.blank)

    def predict(self, before: Prediction, token: int) -> Prediction:
        inputs = {"token": np.array([token], np.int64), "hidden": before.hidden, "cell": before.cell}
        return Prediction(*self._predictor.run(inputs))

    def join(self, frame: Floats, prediction: Prediction) -> tuple[Floats, int]:
        """The log-probability of each token, and the likeliest number of frames to move on by."""
        log_probs, durations = self._joint.run({"frame": frame[None], "prediction": prediction.output})
        return log_probs[0], int(durations.argmax())
