"""Commands: how many are accepted, how much other speech is taken for one, and what a large grammar costs."""

import argparse
import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
import yaml

import speechseq
from benchmarks.corpus import DATA, clips, with_noise
from speechseq.arrays import Floats
from speechseq.audio.chunking import chunk_of
from speechseq.audio.timeline import Timeline
from speechseq.audio.units import FRAME
from speechseq.decoding.grammar.matching import CommandMatcher, load_grammar
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.recognizer import model_of

ORDERS = DATA / "wake" / "commands"
HOME = Path(__file__).parents[1] / "streaming" / "commands.yaml"
HALVES = {"tuning": slice(0, None, 2), "test": slice(1, None, 2)}
_ROOMS = "kitchen bedroom hall garage office garden attic cellar porch study"
_PLACES = "left right upper lower front back corner main small old"
_THINGS = "lamp fan heater speaker blind"
Encode = Callable[[str, Callable[[], Floats]], Floats]


def trim(samples: Floats) -> Floats:
    """Leaves 0.4 s before the speech, and 0.56 s after it."""
    energies = (samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME) ** 2).sum(axis=1)
    loud = np.flatnonzero(energies > energies.max() / 300)
    return samples[max(loud[0] - 5, 0) * FRAME : (loud[-1] + 8) * FRAME]


def encode_orders(encode: Encode, condition: str, half: slice) -> Iterator[tuple[dict[str, Any], Floats]]:
    labels = [json.loads(line) for line in (ORDERS / "manifest.jsonl").read_text("utf-8").splitlines()]
    noises = [clip.samples() for clip in clips("noise/household")]
    for index, clip in list(enumerate(clips("wake/commands")))[half]:

        def mix(index: int = index, read: Callable[[], Floats] = clip.samples) -> Floats:
            speech, noise = trim(read()), noises[index // 2 % len(noises)]
            start = np.random.default_rng(index).integers(len(noise) - len(speech))
            return speech if condition == "quiet" else with_noise(speech, noise[start:][: len(speech)], 6)

        yield labels[index], encode(f"{condition}-{index}", mix)


def build_matcher(document: dict[str, Any], vocabulary: Vocabulary) -> tuple[CommandMatcher, float]:
    """With the processor seconds that loading took."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "commands.yaml").write_text(yaml.safe_dump(document), "utf-8")
        start = time.process_time()
        return CommandMatcher(load_grammar(path), vocabulary), time.process_time() - start


def report_orders(encode: Encode, vocabulary: Vocabulary, half: slice) -> None:
    coffee = yaml.safe_load((ORDERS / "coffee.yaml").read_bytes())
    matcher, _ = build_matcher(coffee, vocabulary)
    drinks = coffee["lists"]["coffeeDrink"]["values"]
    lacking = {}
    for drink in drinks:  # "iced coffee" holds "coffee", so that goes too
        rest = {"coffeeDrink": {"values": [other for other in drinks if other.split()[-1] not in drink]}}
        lacking[drink], _ = build_matcher(coffee | {"lists": coffee["lists"] | rest}, vocabulary)
    for condition in ("quiet", "noise"):
        counts = Counter[str]()
        for label, log_probs in encode_orders(encode, condition, half):
            match = matcher.match(log_probs)
            is_right = match and (match.intent, match.slots) == (label["intent"], label["slots"])
            counts["accepted" if is_right else "wrong" if match else "rejected"] += 1
            counts["taken for another drink when its own is not listed"] += bool(
                lacking[label["slots"]["coffeeDrink"]].match(log_probs)
            )
            counts["orders"] += 1
        print(f"{condition}: {dict(sorted(counts.items()))}")


def report_other_speech(encode: Encode, vocabulary: Vocabulary, half: slice) -> None:
    """The shortest sentences are the most like commands."""
    shortest = list(enumerate(sorted(clips("speech/clean"), key=lambda clip: clip.duration)[:100]))[half]
    encoded = [encode(f"clean-{index}", clip.samples) for index, clip in shortest]
    for path in (ORDERS / "coffee.yaml", HOME):
        matcher = CommandMatcher(load_grammar(path), vocabulary)
        taken = sum(bool(matcher.match(log_probs)) for log_probs in encoded)
        print(f"speech/clean with {path.name}: {taken} of {len(encoded)} taken for a command")


def report_cost(encode: Encode, vocabulary: Vocabulary, half: slice) -> None:
    """The names stand in for the drinks as well, so that every order is searched through them."""
    names = [" ".join(parts) for parts in product(_ROOMS.split(), _PLACES.split(), _THINGS.split())]
    coffee = yaml.safe_load((ORDERS / "coffee.yaml").read_bytes())
    coffee["lists"]["coffeeDrink"]["values"] += names
    verbs = ["turn on", "turn off", "toggle", "open", "close", "dim", "start", "stop", "check", "mute"]
    coffee["intents"] |= {verb: {"data": [{"sentences": [verb + " [the] {coffeeDrink}"]}]} for verb in verbs}
    matcher, loading = build_matcher(coffee, vocabulary)
    spent = []
    for _, log_probs in islice(encode_orders(encode, "noise", half), 20):
        start = time.process_time()
        matcher.match(log_probs)
        spent.append(1000 * (time.process_time() - start))
    print(
        f"{len(names)} names: {loading:.2f} s to load; search {np.mean(spent):.0f} ms, most {max(spent):.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="test")
    parser.add_argument("--cache", type=Path, help="a folder in which to keep the model's outputs")
    arguments = parser.parse_args()
    model = model_of(speechseq.load(plain=True)).ctc("match commands")

    def encode(name: str, read: Callable[[], Floats]) -> Floats:
        path = arguments.cache and arguments.cache / f"{name}.npy"
        if path and path.exists():
            return np.asarray(np.load(path), np.float32)
        (timeline := Timeline(model.chunking.mel_bands)).feed(read())
        timeline.finish()
        log_probs = model.encode_command(chunk_of(timeline, 0, timeline.end))
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            np.save(path, log_probs)
        return log_probs

    for report in (report_orders, report_other_speech, report_cost):
        report(encode, model.vocabulary, HALVES[arguments.half])


if __name__ == "__main__":
    main()
