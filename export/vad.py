"""Trains the VAD, a small recurrent network on top of the phoneme network.

    python -m export.vad    # needs what `export/midi_music.py` and `export/recorded_music.py` do

Its scenes are real speech with pauses, in rooms, noise and music, and those sounds alone. A frame's label
comes from the clean recording: it is loud, and the phoneme network hears something near it.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from export.midi_music import render_pieces
from export.music import add_effects, synthetic_music
from export.phoneme_network import training_noises
from export.recorded_music import read_tracks
from export.testbed.conditions import whispered
from export.testbed.corpus import DATA, Clip, clips
from speechseq.arrays import Flags, Floats
from speechseq.audio.activity import SILENT_POWER
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import HOPS_PER_FRAME
from speechseq.models.phonemes.features import TICKS_PER_FRAME, WAKE_BANDS, Leveller
from speechseq.models.phonemes.model import phoneme_network
from speechseq.models.phonemes.network import WIDTH
from speechseq.models.phonemes.streaming import LOOKAHEAD_TICKS
from speechseq.models.phonemes.vad import VAD_FILE, gather_inputs
from speechseq.runtime.small_export import small_graph
from speechseq.training.loop import Budget, train
from speechseq.training.muon import muon_and_adam
from speechseq.training.wake.augmentation import Augmenter, power_of
from speechseq.wake.first_stage import BANDS

CLIPS, PIECES, SCENES, PASSES = 1500, 150, 16000, 7
SCENE_FRAMES, BATCH = 125, 64
HELD_OUT_MUSIC = "Vibe_Ace"
_UNITS, _RATE = 64, 6e-3
_SPEECH_RANGE_DB = 30  # below a recording's peak
_BEFORE_PHONEME_FRAMES, _AFTER_PHONEME_FRAMES = 1, 4
# One false frame in a pause is a false start, so the highest of each scene costs this many frames.
# In music that has played for a while it costs more, which does not slow the VAD in a quiet room.
_FALSE_START_WEIGHT, _IN_MUSIC_WEIGHT, _SETTLING_FRAMES = 12.0, 60.0, 12
_ONSET_WEIGHT = 3.0  # of the first frames after a pause, which decide how soon speech is found
_PRIOR_NATS = 1.2  # gives back some of what the false starts' weights take, so that 0.5 suits most rooms


class Scene(NamedTuple):
    inputs: Floats
    is_speech: Flags
    is_in_music: Flags


class Vad(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.sound = nn.Sequential(nn.Linear(HOPS_PER_FRAME * WAKE_BANDS, _UNITS), nn.ReLU())
        self.phonemes = nn.Sequential(nn.Linear(TICKS_PER_FRAME * WIDTH, _UNITS), nn.ReLU())
        self.memory, self.output = nn.GRU(2 * _UNITS, _UNITS, batch_first=True), nn.Linear(_UNITS, 1)

    def score(self, inputs: Tensor, state: Tensor | None = None) -> tuple[Tensor, Tensor]:
        sound, phonemes = inputs.tensor_split([HOPS_PER_FRAME * WAKE_BANDS], dim=2)
        hidden, next_state = self.memory(torch.cat([self.sound(sound), self.phonemes(phonemes)], 2), state)
        return self.output(hidden)[..., 0], next_state

    def forward(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        logits, state = self.score(inputs, state)
        return (logits + _PRIOR_NATS).sigmoid(), state


def run_phoneme_network(features: Floats) -> list[Floats]:
    return phoneme_network().run(features, phoneme_network().initial_state())[0]


def spread(flags: Flags, before: int, after: int) -> Flags:
    return np.asarray(sliding_window_view(np.pad(flags, (after, before)), before + after + 1).any(axis=1))


def label(voice: Floats) -> Flags:
    """Of pooled power in whole frames. Gaps of up to two frames are closed."""
    log_probs, _ = run_phoneme_network(Leveller().feed(np.pad(voice, ((0, 3 * HOPS_PER_FRAME), (0, 0)))))
    blanks = log_probs[LOOKAHEAD_TICKS:, 0][: len(voice) // HOPS_PER_FRAME * TICKS_PER_FRAME]
    has_phoneme = blanks.reshape(-1, TICKS_PER_FRAME).min(axis=1) < np.log(0.5)
    decibels = 10 * np.log10(voice.reshape(len(has_phoneme), -1).sum(axis=1) + 1e-12)
    is_loud = decibels > max(decibels.max() - _SPEECH_RANGE_DB, np.percentile(decibels, 5) + 6)
    is_speech = has_phoneme | is_loud & spread(has_phoneme, _BEFORE_PHONEME_FRAMES, _AFTER_PHONEME_FRAMES)
    return np.asarray(~spread(~spread(is_speech, 1, 1), 1, 1) | is_speech)


class Scenes:
    def __init__(self, speech: list[Clip], music: list[Floats]) -> None:
        chance = np.random.default_rng(0)
        self._events = [power_of(clip.path) for clip in training_noises()]
        self._music = music
        rooms = [power_of(path) for path in sorted((DATA / "noise/rooms").glob("*.flac"))]
        self._augmenter = Augmenter(0, self._events, (), rooms)
        self._voices = []
        for clip in speech:
            samples = whispered(clip.samples()) if chance.random() < 0.04 else clip.samples()
            voice = self._augmenter.voice(mel_power(samples, BANDS), float(np.exp(chance.uniform(-0.2, 0.4))))
            voice = voice[: len(voice) // HOPS_PER_FRAME * HOPS_PER_FRAME]
            if (is_speech := label(voice)).any():
                self._voices.append((voice / self._augmenter.loudest(voice), is_speech))

    def draw(self) -> Scene:
        augmenter, chance = self._augmenter, self._augmenter.random
        sound = np.zeros((SCENE_FRAMES * HOPS_PER_FRAME, WAKE_BANDS), np.float32)
        is_speech = np.zeros(SCENE_FRAMES, bool)
        at = int(chance.integers(2 * SCENE_FRAMES // 3)) if chance.random() < 0.55 else SCENE_FRAMES
        while at < SCENE_FRAMES:
            voice, own = self._draw_words(SCENE_FRAMES - at)
            sound[at * HOPS_PER_FRAME :][: len(voice)] = voice * 10 ** chance.uniform(-0.8, 0)
            is_speech[at : at + len(own)] = own
            at += len(own) + int(chance.integers(2, 45))
        music_share, event_share = (0.35, 0.3) if is_speech.any() else (0.75, 0.18)
        if (kind := chance.random()) < music_share:
            sound = augmenter.over(sound, [self._draw_music()], (3, 25))
        elif kind < music_share + event_share:
            sound = augmenter.over(sound, self._events, (0, 15))
        # A sound may set in, as speech does.
        start = int(chance.integers(SCENE_FRAMES)) if not is_speech.any() and chance.random() < 0.3 else 0
        sound[: start * HOPS_PER_FRAME] = 0
        is_in_music = (np.arange(SCENE_FRAMES) >= start + _SETTLING_FRAMES) & (kind < music_share)
        features = augmenter.scene(sound, (0, 45), rooms=0.3)
        inputs = gather_inputs(features, run_phoneme_network(features)[1])
        return Scene(inputs.astype(np.float16), is_speech, is_in_music)

    def _draw_music(self) -> Floats:
        """Faster or slower, and often with a second piece over it whose effects make it resemble a voice."""
        chance, hops, layers = self._augmenter.random, SCENE_FRAMES * HOPS_PER_FRAME, []
        for _ in range(2):
            piece = self._music[int(chance.integers(len(self._music)))]
            at = chance.integers(len(piece)) + np.arange(hops) * np.exp(chance.uniform(-0.3, 0.4))
            layer = piece.take(at.astype(np.int64), axis=0, mode="wrap")
            layers.append(layer / (layer.mean() + SILENT_POWER))
        if chance.random() < 0.4:
            return np.asarray(layers[0])
        lead = add_effects(layers[1], chance)
        return np.asarray(lead / (lead.mean() + SILENT_POWER) + layers[0] * 10 ** chance.uniform(-2, 0.5))

    def _draw_words(self, most_frames: int) -> tuple[Floats, Flags]:
        """From one pause to another, and often no further than the first."""
        chance = self._augmenter.random
        voice, is_speech = self._voices[int(chance.integers(len(self._voices)))]
        edges = np.flatnonzero(np.diff(is_speech, prepend=False, append=False)).reshape(-1, 2)
        first = int(chance.integers(len(edges)))
        start = max(edges[first, 0] - int(chance.integers(1, 5)), edges[first - 1, 1] if first else 0)
        last = int(chance.integers(first, len(edges))) if chance.random() < 0.5 else first
        end = min(edges[last, 1] + 3, edges[last + 1, 0] if last + 1 < len(edges) else len(is_speech))
        if chance.random() < 0.25:  # as short as a word
            end = min(end, edges[first, 0] + int(chance.integers(4, 8)))
        end = min(end, start + most_frames)
        return voice[start * HOPS_PER_FRAME : end * HOPS_PER_FRAME], is_speech[start:end]


def measure_loss(logits: Tensor, is_speech: Tensor, is_in_music: Tensor) -> Tensor:
    """A sound's first two frames, and a pause's first, do not count: it takes a look ahead to tell them."""
    before, earlier = (nn.functional.pad(is_speech, (frames, -frames)) for frames in (1, 2))
    counts = (before == is_speech) & (earlier >= is_speech)
    was_pause = nn.functional.max_pool1d(nn.functional.pad(is_speech, (11, -6)), 6, 1) == 0
    weights = counts * (1 + (_ONSET_WEIGHT - 1) * is_speech * was_pause)
    loss = nn.functional.binary_cross_entropy_with_logits(logits, is_speech, weights)
    is_apart = nn.functional.max_pool1d(is_speech, 13, 1, 6) == 0
    for weight, frames in ((_FALSE_START_WEIGHT, ~is_in_music), (_IN_MUSIC_WEIGHT, is_in_music)):
        highest = logits.where(is_apart & frames, -1e4).amax(dim=1)
        loss = loss + weight * nn.functional.softplus(highest).mean() / SCENE_FRAMES
    return loss


def fit(scenes: list[Scene]) -> Vad:
    torch.manual_seed(0)
    inputs, is_speech, is_in_music = (
        torch.from_numpy(np.stack(column)) for column in zip(*scenes, strict=True)
    )
    network = Vad()
    batches = [batch for _ in range(PASSES) for batch in torch.split(torch.randperm(len(scenes)), BATCH)]

    def loss_of(batch: Tensor) -> Tensor:
        logits, _ = network.score(inputs[batch].float())
        return measure_loss(logits, is_speech[batch].float(), is_in_music[batch])

    train(
        network, muon_and_adam(network, _RATE), batches, loss_of, Budget(np.inf, len(batches)), report=print
    )
    return network


def gather_sounds() -> tuple[list[Clip], list[Floats]]:
    """Speech and music. Singing is left out, as neither."""
    chance, everything = np.random.default_rng(0), clips("speech/train") + clips("speech/train-more")
    music = [mel_power(synthetic_music(12, chance), BANDS) for _ in range(PIECES)]
    music += [mel_power(piece, BANDS) for piece in render_pieces(3 * PIECES, 10, chance)]
    recorded = [
        c for c in clips("noise/music") if "Fishin" not in c.path.name and HELD_OUT_MUSIC not in c.path.name
    ]
    music += PIECES // 4 * [power_of(clip.path) for clip in recorded]
    music += 10 * list(read_tracks())
    return [everything[at] for at in chance.permutation(len(everything))[:CLIPS]], music


def write(network: Vad) -> None:
    width = HOPS_PER_FRAME * WAKE_BANDS + TICKS_PER_FRAME * WIDTH
    inputs = {"frames": torch.zeros(1, 2, width), "state": torch.zeros(1, 1, _UNITS)}
    VAD_FILE.write_bytes(small_graph(network, inputs, ["probabilities", "next_state"], {}))


def main() -> None:
    scenes = Scenes(*gather_sounds())
    write(fit([scenes.draw() for _ in range(SCENES)]))


if __name__ == "__main__":
    main()
