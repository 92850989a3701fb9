"""Trains the VAD, a small recurrent network on top of the phoneme network.

    python -m export.vad    # needs what `export/midi_music.py` does

Its scenes are real speech with pauses, in rooms, noise and music, and those sounds alone. A frame's label
comes from the clean recording: it is loud, and the phoneme network hears something near it.
"""

from typing import NamedTuple

import numpy as np
import torch
from numpy.lib.stride_tricks import sliding_window_view
from torch import Tensor, nn

from export.midi_music import render_pieces
from export.music import synthetic_music
from export.phoneme_network import training_noises
from export.testbed.corpus import DATA, Clip, clips
from speechseq.arrays import Flags, Floats
from speechseq.audio.spectrogram import mel_power
from speechseq.audio.units import HOPS_PER_FRAME
from speechseq.models.phonemes.features import TICKS_PER_FRAME, WAKE_BANDS, Leveller
from speechseq.models.phonemes.model import phoneme_network
from speechseq.models.phonemes.network import WIDTH
from speechseq.models.phonemes.streaming import LOOKAHEAD_TICKS
from speechseq.models.phonemes.vad import VAD_FILE, gather_inputs
from speechseq.runtime.small_export import small_graph
from speechseq.training.wake.augmentation import Augmenter, power_of
from speechseq.wake.first_stage import BANDS

CLIPS, PIECES, SCENES, PASSES = 1500, 150, 9000, 10
SCENE_FRAMES, BATCH = 125, 32
HELD_OUT_MUSIC = "Vibe_Ace"
_UNITS = 64
_SPEECH_RANGE_DB = 30  # below a recording's peak
_BEFORE_PHONEME_FRAMES, _AFTER_PHONEME_FRAMES = 1, 4
# One false frame in a pause is a false start, so the highest of each scene costs this many frames.
_FALSE_START_WEIGHT = 15.0
_PRIOR_NATS = 1.2  # gives back some of what that weight takes, so that 0.5 suits most rooms


class Scene(NamedTuple):
    inputs: Floats
    is_speech: Flags


class Vad(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.sound = nn.Sequential(nn.Linear(HOPS_PER_FRAME * WAKE_BANDS, _UNITS), nn.ReLU())
        self.phonemes = nn.Sequential(nn.Dropout(0.1), nn.Linear(TICKS_PER_FRAME * WIDTH, _UNITS), nn.ReLU())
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


def whisper(samples: Floats, chance: np.random.Generator) -> Floats:
    """Each 8 ms keeps its spectrum's outline and gets random phases, which removes the pitch."""
    spectra = torch.stft(
        torch.tensor(samples), 128, window=(window := torch.hann_window(128)), return_complex=True
    )
    phases = torch.tensor(chance.uniform(0, 2 * np.pi, spectra.shape), dtype=torch.float32)
    return np.asarray(torch.istft(torch.polar(spectra.abs(), phases), 128, window=window))


class Scenes:
    def __init__(self, speech: list[Clip], music: list[Floats]) -> None:
        chance = np.random.default_rng(0)
        self._events = [power_of(clip.path) for clip in training_noises()]
        self._music = music
        rooms = [power_of(path) for path in sorted((DATA / "noise/rooms").glob("*.flac"))]
        self._augmenter = Augmenter(0, self._events, (), rooms)
        self._voices = []
        for clip in speech:
            samples = whisper(clip.samples(), chance) if chance.random() < 0.04 else clip.samples()
            voice = self._augmenter.voice(mel_power(samples, BANDS), float(np.exp(chance.uniform(-0.2, 0.4))))
            voice = voice[: len(voice) // HOPS_PER_FRAME * HOPS_PER_FRAME]
            if (is_speech := label(voice)).any():
                self._voices.append((voice / self._augmenter.loudest(voice), is_speech))

    def draw(self) -> Scene:
        augmenter, chance = self._augmenter, self._augmenter.random
        sound = np.zeros((SCENE_FRAMES * HOPS_PER_FRAME, WAKE_BANDS), np.float32)
        is_speech = np.zeros(SCENE_FRAMES, bool)
        at = int(chance.integers(2 * SCENE_FRAMES // 3)) if chance.random() < 0.65 else SCENE_FRAMES
        while at < SCENE_FRAMES:
            voice, own = self._draw_words(SCENE_FRAMES - at)
            sound[at * HOPS_PER_FRAME :][: len(voice)] = voice * 10 ** chance.uniform(-0.8, 0)
            is_speech[at : at + len(own)] = own
            at += len(own) + int(chance.integers(2, 45))
        if (kind := chance.random()) < (0.3 if is_speech.any() else 0.6):
            sound = augmenter.over(sound, self._music, (0, 25))
        elif kind > 0.7:
            sound = augmenter.over(sound, self._events, (0, 15))
        if not is_speech.any() and chance.random() < 0.4:  # a sound that sets in, as speech does
            sound[: chance.integers(len(sound))] = 0
        features = augmenter.scene(sound, (0, 45), rooms=0.3)
        inputs = gather_inputs(features, run_phoneme_network(features)[1])
        return Scene(inputs.astype(np.float16), is_speech)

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


def measure_loss(logits: Tensor, is_speech: Tensor) -> Tensor:
    """A sound's first two frames, and a pause's first, do not count: it takes a look ahead to tell them."""
    before, earlier = (nn.functional.pad(is_speech, (frames, -frames)) for frames in (1, 2))
    counts = (before == is_speech) & (earlier >= is_speech)
    frames = nn.functional.binary_cross_entropy_with_logits(logits, is_speech, counts.float())
    is_apart = nn.functional.max_pool1d(is_speech, 13, 1, 6) == 0
    false_starts = nn.functional.softplus(logits.where(is_apart, -1e4).amax(dim=1)).mean()
    return frames + _FALSE_START_WEIGHT * false_starts / SCENE_FRAMES


def train(scenes: list[Scene]) -> Vad:
    torch.manual_seed(0)
    inputs, is_speech = (torch.from_numpy(np.stack(column)) for column in zip(*scenes, strict=True))
    optimizer = torch.optim.AdamW((network := Vad()).parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 4e-3, PASSES * -(-len(scenes) // BATCH))
    for number in range(PASSES):
        losses = []
        for batch in torch.split(torch.randperm(len(scenes)), BATCH):
            optimizer.zero_grad()
            logits, _ = network.score(inputs[batch].float())
            loss = measure_loss(logits, is_speech[batch].float())
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
        print(f"pass {number + 1}: loss {np.mean(losses):.4f}", flush=True)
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
    return [everything[at] for at in chance.permutation(len(everything))[:CLIPS]], music


def write(network: Vad) -> None:
    width = HOPS_PER_FRAME * WAKE_BANDS + TICKS_PER_FRAME * WIDTH
    inputs = {"frames": torch.zeros(1, 2, width), "state": torch.zeros(1, 1, _UNITS)}
    VAD_FILE.write_bytes(small_graph(network, inputs, ["probabilities", "next_state"], {}))


def main() -> None:
    scenes = Scenes(*gather_sounds())
    write(train([scenes.draw() for _ in range(SCENES)]))


if __name__ == "__main__":
    main()
