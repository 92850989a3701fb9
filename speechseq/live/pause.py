"""The switch that makes streams deaf. Any thread may turn it."""

import time


class Pause:
    def __init__(self) -> None:
        self.active = False
        # Lets a stream notice a pause that began and ended between two of its calls.
        self.count = 0
        # Only the microphone's shell reads this clock.
        self.ended_at = float("-inf")

    def begin(self) -> None:
        self.active = True
        self.count += 1

    def end(self) -> None:
        if self.active:
            self.ended_at = time.monotonic()
            self.active = False
