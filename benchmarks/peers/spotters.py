"""Plays clips of 16-bit PCM to one wake-word engine, 80 ms at a time. Only that engine is imported."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from benchmarks.peers.reporting import read_job, report, seconds_since_start

_BYTES_A_SECOND, _BLOCK = 32_000, 2560
# The peers report every block above their threshold, and leave it to the caller to make that one event.
_DEAF_BYTES = 2 * _BYTES_A_SECOND

Feed = Callable[[bytes], Iterable[str]]
# Gives what to feed the next clip to. The peers go on with one stream, since they need seconds to settle.
Engine = Callable[[], Feed]


def ours(phrases: list[str], light: bool) -> Engine:
    import speechseq

    recognizer = None if light else speechseq.load(device="cpu", plain=True, threads=1)
    detector = speechseq.WakeDetector(phrases, recognizer=recognizer, light=light)

    def for_clip() -> Feed:
        stream = detector.stream()
        return lambda block: [event.phrase for event in stream.feed(block) if event.type == "wake"]

    return for_clip


def open_wake_word(phrases: list[str]) -> Engine:
    from pyopen_wakeword import Model, OpenWakeWord, OpenWakeWordFeatures

    [phrase] = phrases
    features, model = OpenWakeWordFeatures.from_builtin(), OpenWakeWord.from_builtin(Model(phrase))

    def feed(block: bytes) -> Iterator[str]:
        for embedding in features.process_streaming(block):
            yield from (phrase for chance in model.process_streaming(embedding) if chance > 0.5)

    return lambda: feed


def micro_wake_word(phrases: list[str]) -> Engine:
    from pymicro_wakeword import MicroWakeWord, MicroWakeWordFeatures, Model

    [phrase] = phrases
    features, model = MicroWakeWordFeatures(), MicroWakeWord.from_builtin(Model(phrase))
    return lambda: (
        lambda block: [
            phrase for frame in features.process_streaming(block) if model.process_streaming(frame)
        ]
    )


def pocket_sphinx(phrases: list[str], pronunciations: dict[str, str]) -> Engine:
    import tempfile

    from pocketsphinx import Decoder

    decoder = Decoder(lm=None, loglevel="FATAL")
    for word, sounds in pronunciations.items():
        if not decoder.lookup_word(word):
            decoder.add_word(word, sounds)
    with tempfile.TemporaryDirectory() as scratch:
        # One threshold for all lengths would be unfair to it: short phrases would fire on anything.
        lines = [f"{phrase} /1e-{2 * len(phrase)}/\n" for phrase in phrases]
        (listed := Path(scratch, "phrases")).write_text("".join(lines), encoding="utf-8")
        decoder.add_kws("phrases", str(listed))
    decoder.activate_search("phrases")
    decoder.start_utt()

    def feed(block: bytes) -> list[str]:
        decoder.process_raw(block)
        if not decoder.hyp():
            return []
        heard = [segment.word.strip() for segment in decoder.seg()]
        decoder.end_utt()
        decoder.start_utt()
        return heard

    return lambda: feed


def events_in(clip: bytes, feed: Feed) -> list[str]:
    fired, last = list[str](), dict[str, int]()
    for at in range(0, len(clip), _BLOCK):
        for phrase in feed(clip[at : at + _BLOCK]):
            if at - last.get(phrase, -math.inf) > _DEAF_BYTES:
                fired.append(phrase)
                last[phrase] = at
    return fired


def main() -> None:
    job = read_job()
    engines: dict[str, Callable[..., Engine]] = {
        "speechseq": ours,
        "openWakeWord": open_wake_word,
        "microWakeWord": micro_wake_word,
        "PocketSphinx": pocket_sphinx,
    }
    name, audio, sizes = (job.pop(key) for key in ("engine", "audio", "sizes"))
    engine = engines[name](**job)
    start_up, started = seconds_since_start(), time.process_time()
    with Path(audio).open("rb") as file:
        fired = [events_in(file.read(size), engine()) for size in sizes]
    report(start_up, fired=fired, share=(time.process_time() - started) * _BYTES_A_SECOND / sum(sizes))


if __name__ == "__main__":
    main()
