"""Speed, pitch, rooms, noise and microphones, applied to mel power.

That is some ten times cheaper than applying them to samples, which leaves a small machine's time
for the network.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.decoding import AudioFile, File
from speechseq.audio.spectrogram import MelStream, mel_filters, mel_power
from speechseq.audio.units import SAMPLE_RATE
from speechseq.models.phonemes.features import WAKE_BANDS, Leveller, pooled, pooling
from speechseq.wake.first_stage import BANDS

_SILENT_POWER = 1e-20  # a fainter noise would need a gain beyond float32
_POSITIONS = np.linspace(0, 1, WAKE_BANDS, dtype=np.float32)


def power_of(file: File) -> Floats:
    stream = MelStream(BANDS)
    return np.concatenate([*map(stream.feed, AudioFile(file)), stream.finish()])


class Augmenter:
    """Takes power in `BANDS`, and works in the wake network's pooled bands."""

    def __init__(
        self,
        seed: int,
        noises: Sequence[Floats] = (),
        talkers: Sequence[Floats] = (),
        rooms: Iterable[Floats] = (),
    ) -> None:
        self.random = np.random.default_rng(seed)
        self._noises, self._talkers = noises, talkers
        self._rooms = [pooled(room[room.sum(axis=1).argmax() :][:80]) for room in rooms]
        white = pooled(mel_power(self.random.standard_normal(60 * SAMPLE_RATE, np.float32), BANDS))
        self._white = white.mean(axis=0)
        self._grain = white / self._white  # how the power of any noise-like sound flickers
        # Undoes pre-emphasis and the filters' scaling, so that a ratio of energies is that of the samples.
        self._energy = pooled(1 / mel_filters(BANDS).max(axis=1)[None])[0] / self._white

    def voice(self, power: Floats, stretch: float) -> Floats:
        """`stretch` times as long, unevenly, and higher or lower."""
        count = max(round(len(power) * stretch), 2)
        pace = np.exp(np.interp(np.arange(count) / 25, *self._knots(count // 25 + 2, 0.2)))
        positions = (np.cumsum(pace) - pace[0]) * ((len(power) - 1) / pace[1:].sum())
        warp = round(float(np.exp(self.random.uniform(-0.09, 0.09))), 2)
        warped: Floats = power @ pooling(BANDS, warp)
        return np.asarray(warped[np.rint(positions).astype(np.int64)])

    def over(self, speech: Floats, sounds: Sequence[Floats], decibels: tuple[float, float]) -> Floats:
        """Pooled speech, with one of the sounds that far under it from end to end."""
        sound = self._sample_of(sounds, len(speech)) * self._colour(0.6)
        return self._mixed(speech, sound, self.loudest(speech) or 1.0, self.random.uniform(*decibels))

    def scene(self, speech: Floats, decibels: tuple[float, float] = (0, 28), rooms: float = 0.45) -> Floats:
        """The network's features for pooled speech in some noise, through some microphone.

        `rooms` is the chance of reverberation.
        """
        if self.random.random() < rooms:
            speech = self._in_room(speech)
        sound = speech * self._colour(0.6)
        peak = self.loudest(sound) or 1.0
        for chance, ratios in ((0.8, decibels), (0.3, (decibels[0] + 8, 35))):
            if self.random.random() < chance:
                sound = self._mixed(sound, self._noise(len(sound)), peak, self.random.uniform(*ratios))
        if self.random.random() < 0.85:
            sound = self._mixed(sound, self._hiss(len(sound)), peak, self.random.uniform(30, 65))
        if self.random.random() < 0.12:  # a telephone, or a headset
            sound[:, self.random.integers(28, 38) :] *= 10 ** -self.random.uniform(2, 6)
        if self.random.random() < 0.25:
            sound[:, : self.random.integers(1, 4)] *= 10 ** -self.random.uniform(0.5, 2.5)
        return Leveller().feed(sound)

    def _in_room(self, speech: Floats) -> Floats:
        if self._rooms and self.random.random() < 0.3:
            tail = self._rooms[self.random.integers(len(self._rooms))][1:] / self._white
        else:
            hops_to_silence = self.random.uniform(15, 80) * (1 - self.random.uniform(0, 0.5) * _POSITIONS)
            tail = 1e-6 ** (np.arange(1, 80)[:, None] / hops_to_silence)
        tail = tail * (10 ** self.random.uniform(-1.2, 0.4) / tail.sum(axis=0).mean())
        size = 1 << (len(speech) + len(tail)).bit_length()
        spectra = np.fft.rfft(speech.T.astype(np.float64), size) * np.fft.rfft(tail.T, size)
        echo = np.maximum(np.fft.irfft(spectra, size).T[: len(speech) - 1], 0).astype(np.float32)
        return speech + np.pad(echo, ((1, 0), (0, 0))) * self._excerpt(self._grain, len(speech))

    def _noise(self, hops: int) -> Floats:
        kind = self.random.random()
        if kind < 0.45 and self._noises:
            return self._sample_of(self._noises, hops) * self._colour(1.0)
        if kind < 0.55 and self._talkers:
            return np.sum([self._sample_of(self._talkers, hops) for _ in range(5)], axis=0)  # type: ignore[no-any-return]
        if kind < 0.7:
            return self._knocks(hops)
        swell = np.interp(np.arange(hops) / self.random.uniform(5, 80), *self._knots(hops // 5 + 2, 1.0))
        gain: Floats = np.exp(swell * self.random.random(), dtype=np.float32)
        return self._hiss(hops) * gain[:, None]

    def _hiss(self, hops: int) -> Floats:
        slope = np.exp(-self.random.uniform(-1, 9) * _POSITIONS ** self.random.uniform(0.5, 1))
        spectrum: Floats = self._white * slope * self._colour(1.0)
        return self._excerpt(self._grain, hops) * spectrum

    def _knocks(self, hops: int) -> Floats:
        sound = self._hiss(hops)
        sound *= np.float32(0.02 / self.loudest(sound))
        for start in self.random.integers(hops, size=1 + int(hops * self.random.uniform(0.005, 0.04))):
            ring = np.exp(-np.arange(min(40, hops - start)) / self.random.uniform(0.7, 7), dtype=np.float32)
            peaks = np.exp(self.random.standard_normal(WAKE_BANDS, np.float32))
            knock = self._hiss(len(ring)) * ring[:, None] * peaks
            sound[start : start + len(ring)] += knock * np.float32(self.random.random() / self.loudest(knock))
        return sound

    def _mixed(self, sound: Floats, noise: Floats, peak: float, decibels: float) -> Floats:
        noise = noise * np.float32(peak / max(self.loudest(noise), _SILENT_POWER) / 10 ** (decibels / 10))
        # Waves add with a random phase, which powers alone would leave out.
        phase = np.tanh(self._excerpt(self._grain, len(sound)) - 1)
        return np.asarray(sound + noise + 1.4 * np.sqrt(sound) * np.sqrt(noise) * phase)

    def loudest(self, power: Floats) -> float:
        return float(np.convolve(power @ self._energy, np.ones(13)).max())

    def _colour(self, strength: float) -> Floats:
        knots, gains = self._knots(int(self.random.integers(3, 10)), strength)
        tilt = self.random.normal(0, 1.5 * strength) * _POSITIONS
        return np.exp(np.interp(_POSITIONS * knots[-1], knots, gains) + tilt, dtype=np.float32)  # type: ignore[no-any-return]

    def _knots(self, count: int, spread: float) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(count), self.random.normal(0, spread, count)

    def _sample_of(self, sounds: Sequence[Floats], hops: int) -> Floats:
        warp = round(self.random.uniform(0.85, 1.15), 2)
        return self._excerpt(sounds[int(self.random.integers(len(sounds)))], hops) @ pooling(BANDS, warp)

    def _excerpt(self, sound: Floats, hops: int) -> Floats:
        return sound.take(self.random.integers(len(sound)) + np.arange(hops), axis=0, mode="wrap")
