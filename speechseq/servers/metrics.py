"""What `/metrics` reports."""

import math

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

KINDS = ("live", "file")
_RECENT_SECONDS = 60  # of audio


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(f"speechseq_{name}", meaning, ["kind"], registry=registry)

        def counter(name: str, meaning: str, label: str = "kind") -> Counter:
            return Counter(f"speechseq_{name}", meaning, [label], registry=registry)

        self.accepted = gauge("open", "Streams, files and Realtime sessions that are being served.")
        self.queue_depth = gauge("queue_depth", "Streams and files that are waiting for their turn.")
        self.refusals = counter("refusals", "Requests and streams that were refused or ended.", "code")
        self._factor = gauge("real_time_factor", "Computing time over audio time, for the last minute heard.")
        self._audio = counter("audio_seconds", "Audio recognised.")
        self._computing = counter("computing_seconds", "Time spent on that.")
        self.lag = Histogram(
            "speechseq_lag_seconds",
            "For each step of a stream: the audio that was waiting, plus the time to compute.",
            buckets=(0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 30),
            registry=registry,
        )
        self._recent = dict.fromkeys(KINDS, (0.0, 0.0))
        for metric in (self.accepted, self.queue_depth, self._factor, self._audio, self._computing):
            for kind in KINDS:
                metric.labels(kind)

    def count(self, kind: str, audio: float, computing: float) -> None:
        self._audio.labels(kind).inc(audio)
        self._computing.labels(kind).inc(computing)
        heard, spent = (past * math.exp(-audio / _RECENT_SECONDS) for past in self._recent[kind])
        self._recent[kind] = heard, spent = heard + audio, spent + computing
        if heard:
            self._factor.labels(kind).set(spent / heard)
