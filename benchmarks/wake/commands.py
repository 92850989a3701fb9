"""Commands: how many are accepted, how many are obeyed though a word off, and what a large grammar costs."""

import argparse
import json
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
import yaml

import speechseq
from export.command_scenes import Encoded, encode_once, find_sentences, plain_text, trim
from export.command_trials import KINDS, Changer, grammar_of
from export.testbed.corpus import DATA, Clip, clips, with_noise
from speechseq.arrays import Floats
from speechseq.audio.units import SAMPLE_RATE
from speechseq.decoding.grammar.matching import CommandMatcher, load_grammar
from speechseq.decoding.grammar.sentence import Sentence
from speechseq.decoding.words import join_words
from speechseq.models.protocol import FrameModel
from speechseq.pipeline.loading import load_pipeline

ORDERS = DATA / "wake" / "commands"
HOME = Path(__file__).parents[2] / "streaming" / "commands.yaml"
HALVES = {"tuning": slice(0, None, 2), "test": slice(1, None, 2)}
CONDITIONS = ("quiet", "noise")
_ROOMS = "kitchen bedroom hall garage office garden attic cellar porch study"
_PLACES = "left right upper lower front back corner main small old"
_THINGS = "lamp fan heater speaker blind"


class Bench:
    """One half of each set of clips, as the recogniser hears it."""

    def __init__(self, model: FrameModel, cache: Path, half: slice) -> None:
        self._model, self._cache, self._half = model, cache, half
        self.vocabulary = model.vocabulary
        self._noises = [clip.samples() for clip in clips("noise/household")]
        self.sets = {
            "orders": clips("wake/commands"),
            "read": find_sentences("speech/clean", "speech/other")[:400],
            "words": clips("speech/short-words"),
        }

    def mix(self, name: str, index: int, condition: str, margin: int = 0) -> Floats:
        speech = np.pad(trim(self.sets[name][index].samples()), margin)
        noise = self._noises[index // 2 % len(self._noises)]
        start = np.random.default_rng(index).integers(len(noise) - len(speech))
        return speech if condition == "quiet" else with_noise(speech, noise[start:][: len(speech)], 6)

    def encode(self, name: str, condition: str) -> Iterator[tuple[int, Clip, Encoded]]:
        for index, clip in list(enumerate(self.sets[name]))[self._half]:
            path = self._cache / f"{name}-{condition}-{index}.npy"
            yield index, clip, encode_once(self._model, path, self.mix(name, index, condition))

    def build_matcher(self, document: dict[str, Any]) -> tuple[CommandMatcher, float]:
        """With the processor seconds that loading took."""
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder) / "commands.yaml").write_text(yaml.safe_dump(document), "utf-8")
            start = time.process_time()
            return CommandMatcher(load_grammar(path), self.vocabulary), time.process_time() - start


def obey(matcher: CommandMatcher, encoded: Encoded) -> Sentence | None:
    match = matcher.match(encoded.log_probs, snr=encoded.snr)
    return match.sentence if match and match.is_accepted else None


def read_meanings() -> list[tuple[str, dict[str, Any]]]:
    labels = map(json.loads, (ORDERS / "manifest.jsonl").read_text("utf-8").splitlines())
    return [(label["intent"], label["slots"]) for label in labels]


def report_orders(bench: Bench) -> None:
    coffee, meanings = yaml.safe_load((ORDERS / "coffee.yaml").read_bytes()), read_meanings()
    matcher, _ = bench.build_matcher(coffee)
    drinks = coffee["lists"]["coffeeDrink"]["values"]
    lacking = {}
    for drink in drinks:  # "iced coffee" holds "coffee", so that goes too
        rest = {"coffeeDrink": {"values": [other for other in drinks if other.split()[-1] not in drink]}}
        lacking[drink], _ = bench.build_matcher(coffee | {"lists": coffee["lists"] | rest})
    for condition in CONDITIONS:
        counts = Counter[str]()
        for index, _, encoded in bench.encode("orders", condition):
            taken = obey(matcher, encoded)
            counts["refused" if not taken else "accepted" if taken[:2] == meanings[index] else "wrong"] += 1
            counts["taken for another drink when its own is not listed"] += bool(
                obey(lacking[meanings[index][1]["coffeeDrink"]], encoded)
            )
            counts["orders"] += 1
        print(f"orders, {condition}: {dict(sorted(counts.items()))}", flush=True)


def report_one_word_off(bench: Bench) -> None:
    """Each grammar holds one sentence. The orders have no transcripts, so theirs are found in quiet."""
    changer, coffee = Changer(), CommandMatcher(load_grammar(ORDERS / "coffee.yaml"), bench.vocabulary)
    matches = {
        index: coffee.match(encoded.log_probs) for index, _, encoded in bench.encode("orders", "quiet")
    }
    orders = {index: join_words(match.sentence.spoken) for index, match in matches.items() if match}
    for name, condition in product(bench.sets, CONDITIONS):
        tried, taken = Counter[str](), Counter[str]()
        for index, clip, encoded in bench.encode(name, condition):
            said, chance = (orders[index] if name == "orders" else plain_text(clip)).split(), Random(index)
            texts = {"listed": said} | {kind: changer.change(said, kind, chance) for kind in KINDS}
            for kind, words in texts.items():
                if words:
                    is_taken = bool(obey(CommandMatcher(grammar_of(words), bench.vocabulary), encoded))
                    for key in {kind, "listed" if kind == "listed" else "one word off"}:
                        tried[key], taken[key] = tried[key] + 1, taken[key] + is_taken
        shares = (f"{key} {taken[key]}/{tried[key]} ({taken[key] / tried[key]:.1%})" for key in sorted(tried))
        print(f"{name}, {condition}, obeyed: {'; '.join(shares)}", flush=True)


def report_listening(bench: Bench, recognizer: speechseq.Recognizer) -> None:
    """With the endpointer, and a second of noise alone on each side."""
    grammar, meanings, counts = load_grammar(ORDERS / "coffee.yaml"), read_meanings(), Counter[str]()
    for index, *_ in bench.encode("orders", "noise"):
        stream = recognizer.stream(partials=False, commands=grammar)
        events = stream.feed(bench.mix("orders", index, "noise", margin=SAMPLE_RATE)) + stream.finish()
        taken = [(event.intent, event.slots) for event in events if event.type == "final" and event.intent]
        counts["refused" if not taken else "accepted" if taken == [meanings[index]] else "wrong"] += 1
    print(f"orders, noise, through a stream: {dict(sorted(counts.items()))}", flush=True)


def report_other_speech(bench: Bench) -> None:
    for path, condition in product((ORDERS / "coffee.yaml", HOME), CONDITIONS):
        matcher = CommandMatcher(load_grammar(path), bench.vocabulary)
        taken = [bool(obey(matcher, encoded)) for *_, encoded in bench.encode("read", condition)]
        print(f"read, {condition}, with {path.name}: {sum(taken)} of {len(taken)} taken for a command")


def report_cost(bench: Bench) -> None:
    """The names stand in for the drinks as well, so that every order is searched through them."""
    names = [" ".join(parts) for parts in product(_ROOMS.split(), _PLACES.split(), _THINGS.split())]
    coffee = yaml.safe_load((ORDERS / "coffee.yaml").read_bytes())
    coffee["lists"]["coffeeDrink"]["values"] += names
    verbs = ["turn on", "turn off", "toggle", "open", "close", "dim", "start", "stop", "check", "mute"]
    coffee["intents"] |= {verb: {"data": [{"sentences": [verb + " [the] {coffeeDrink}"]}]} for verb in verbs}
    matcher, loading = bench.build_matcher(coffee)
    spent = []
    for *_, encoded in islice(bench.encode("orders", "noise"), 20):
        start = time.process_time()
        obey(matcher, encoded)
        spent.append(1000 * (time.process_time() - start))
    print(
        f"{len(names)} names: {loading:.2f} s to load; search {np.mean(spent):.0f} ms, most {max(spent):.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cache", type=Path, help="a folder in which to keep the model's outputs")
    parser.add_argument("--half", choices=HALVES, default="test")
    arguments = parser.parse_args()
    pipeline = load_pipeline(plain=True)
    recognizer = speechseq.Recognizer(pipeline)
    bench = Bench(pipeline.model.ctc("match commands"), arguments.cache, HALVES[arguments.half])
    for report in (report_orders, report_one_word_off, report_other_speech, report_cost):
        report(bench)
    report_listening(bench, recognizer)


if __name__ == "__main__":
    main()
