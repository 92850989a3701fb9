"""Runs a transducer's decoder. Its products are tiny, so one CPU core does them wherever the encoder is."""

from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.models.parakeet.config import TransducerConfig
from speechseq.runtime.session import Opener


class Prediction(NamedTuple):
    output: Floats
    hidden: Floats
    cell: Floats


class TransducerRunner:
    def __init__(self, sizes: TransducerConfig, blank: int, open_graph: Opener) -> None:
        self._predictor, self._joint = open_graph("predictor"), open_graph("joint")
        zeros = np.zeros((sizes.decoder_layers, 1, sizes.decoder_width), np.float32)
        self.first = self.predict(Prediction(zeros, zeros, zeros), blank)

    def predict(self, before: Prediction, token: int) -> Prediction:
        inputs = {"token": np.array([token], np.int64), "hidden": before.hidden, "cell": before.cell}
        return Prediction(*self._predictor.run(inputs))

    def join(self, frame: Floats, prediction: Prediction) -> tuple[Floats, int]:
        """The log-probability of each token, and the likeliest number of frames to move on by."""
        log_probs, durations = self._joint.run({"frame": frame[None], "prediction": prediction.output})
        return log_probs[0], int(durations.argmax())
