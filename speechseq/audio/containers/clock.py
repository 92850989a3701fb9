"""Keeps decoded audio at the times that a player would give it."""

# A longer jump is a broken timestamp, not lost audio.
_LONGEST_GAP_SECONDS = 600
_LONGEST_LEAD_IN_SECONDS = 3600
# Or a few kilobytes of timestamps could ask for weeks of it.
_MOST_SILENCE_SECONDS = 4 * 3600
# Vorbis's timestamps waver by up to 14 ms.
_SHORTEST_OVERLAP_SECONDS = 0.015
# An encoder's padding and priming. A longer step back is the start of another file.
_LONGEST_OVERLAP_SECONDS = 0.3
# Matroska and FLV round their timestamps to milliseconds.
_ROUNDING_SECONDS = 0.002
_MOST_OVERLAP_SHARE = 0.5


def is_credible_lead_in(seconds: float) -> bool:
    return seconds <= _LONGEST_LEAD_IN_SECONDS


class TrackClock:
    """Compares the audio that has come out with the track's timestamps."""

    def __init__(self, shortest_gap_seconds: float) -> None:
        self.seconds = 0.0
        self.has_gaps = self.has_jumps = False
        self._shortest_gap = shortest_gap_seconds
        self._origin: float | None = None
        self._lag = 0.0  # of the audio behind its timestamps, as it was left at the last frame
        self._silence = 0.0
        # Earned by frames that follow on exactly, so timestamps that are wrong throughout cost no words.
        self._may_drop = 0.0

    def fill(self, seconds: float) -> float:
        """As much of that silence as can be believed, which is then counted."""
        if not 0 <= seconds < min(_LONGEST_GAP_SECONDS, _MOST_SILENCE_SECONDS - self._silence):
            return 0.0
        self._silence += seconds
        self.seconds += seconds
        return seconds

    def correct(self, timestamp: float, previous_seconds: float) -> float:
        """Seconds of silence to put before a frame or, if negative, to cut from the end of the previous."""
        if self._origin is None:
            self._origin = timestamp - self.seconds
            return 0.0
        lag, correction = timestamp - self._origin - self.seconds, 0.0
        if abs(lag - self._lag) < _ROUNDING_SECONDS:
            earned = self._may_drop + _MOST_OVERLAP_SHARE * previous_seconds
            self._may_drop = min(earned, _LONGEST_OVERLAP_SECONDS)
        if lag > self._shortest_gap:
            if correction := self.fill(lag):
                # Small gaps that add up are the seams of joined clips.
                self.has_gaps |= lag - self._lag > self._shortest_gap
            else:
                self.has_jumps, self._origin = True, self._origin + lag
        elif lag < -_LONGEST_OVERLAP_SECONDS:
            self._origin += lag
        elif lag < -_SHORTEST_OVERLAP_SECONDS:
            correction = -min(-lag, previous_seconds, self._may_drop)
            self._may_drop += correction
            self.seconds += correction
        self._lag = timestamp - self._origin - self.seconds
        return correction
