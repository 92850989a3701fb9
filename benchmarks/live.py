"""Live captions against the file result on the same audio: accuracy, commit lag and processing time."""

import difflib
import statistics
import time

import speechseq
from benchmarks.corpus import joined, passages, wer
from speechseq.audio.units import SAMPLE_RATE


def measure(recognizer: speechseq.Recognizer, folder: str) -> None:
    samples, text = joined(passages(folder, 600))
    duration = len(samples) / SAMPLE_RATE
    file = recognizer.transcribe(samples, sample_rate=SAMPLE_RATE)
    started = time.perf_counter()
    events = list(recognizer.listen(samples, sample_rate=SAMPLE_RATE))
    share = (time.perf_counter() - started) / duration
    finals = " ".join(event.text for event in events if event.type == "final")
    commits = [(word.word, event.at) for event in events if event.type == "commit" for word in event.words]
    committed, words = [word for word, _ in commits], file.words
    matcher = difflib.SequenceMatcher(None, [word.word for word in words], committed, autojunk=False)
    lag = statistics.mean(
        commits[in_commits + offset][1] - words[in_file + offset].end
        for in_file, in_commits, count in matcher.get_matching_blocks()
        for offset in range(count)
    )
    print(f"{folder}, {duration:.0f} s, {len(text.split())} words")
    for name, output in (("file", file.text), ("finals", finals), ("commits", " ".join(committed))):
        print(f"  WER of the {name}: {wer([text], [output]):.2f}")
    print(f"  mean commit lag: {1000 * lag:.0f} ms, without computing")
    step = recognizer.stream().step
    print(f"  computing: {share:.2f} of real time, {1000 * step * share:.0f} ms a step")


if __name__ == "__main__":
    loaded = speechseq.load(plain=True)
    for name in ("speech/clean", "speech/other"):
        measure(loaded, name)
