"""The rules for numbers on real talk: how many years get digits, and conversions to read.

python -m benchmarks.text.numbers [--part held-out|development] [--marks] [--sample 300] [--seed 0] [--missed]

The rules were written with every second document in view. The others are held out. The words go in as the
default model gives them, in lower case and without marks, or with --marks as a model that writes its own.
"""

import argparse
import lzma
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from export.testbed.corpus import DATA
from speechseq.pipeline.drafts import Draft, Ending, EnglishRule
from speechseq.pipeline.stages import WholeSentences
from speechseq.text.edits import list_cores
from speechseq.text.numbers import with_digits

WORD_SECONDS = 0.3
CONTEXT_WORDS = 6

# The corpus does not say which numbers were years. So every stretch that is shaped like one counts, unless a
# unit follows it. Some are prices or phone numbers, and should get no year's digits.
UNITS = "one|two|three|four|five|six|seven|eight|nine"
TEENS = "ten|eleven|twelve|thirteen|fourteen|fifteen|sixteen|seventeen|eighteen|nineteen"
TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
TWO_DIGITS = f"(?:(?:{TENS})(?: (?:{UNITS}))?|{TEENS})"
YEAR = re.compile(
    rf"\b(?>(?:nineteen|twenty) (?:{TWO_DIGITS}|oh (?:{UNITS}))"
    rf"|two thousand (?:and )?(?:{TWO_DIGITS}|{UNITS}))\b"
    r"(?! (?:hundred|thousand|million|billion|point|percent|dollars|euros|pounds)\b)"
)


def read_documents(name: str) -> Iterator[list[Draft]]:
    """With their marks, their pauses and their changes of speaker."""
    text = lzma.decompress((DATA / "text" / "prose" / f"{name}.tsv.xz").read_bytes()).decode()
    for document in text.split("\n\n"):
        words, time, turn = [], 0.0, 0
        for line in filter(None, document.split("\n")):
            word, mark, pause, bar, *_ = [*line.split("\t"), "", "", ""]
            words.append(Draft(word + mark, time, time + WORD_SECONDS, 1.0, str(turn)))
            time, turn = time + WORD_SECONDS + int(pause or 0) / 100, turn + bool(bar)
        yield words


def rewrite(words: list[Draft], has_marks: bool) -> list[Draft]:
    if not has_marks:
        words = [
            replace(w, word=said, speaker=None) for w, said in zip(words, list_cores(words), strict=True)
        ]
    stage = WholeSentences(has_marks, [EnglishRule(with_digits)])
    return stage.process(words) + stage.flush(Ending.END)


def find_years(words: Sequence[Draft]) -> Iterator[range]:
    """No mark of the reference lies inside one."""
    text, index, done = " ".join(word.word.lower() for word in words), 0, 0
    for match in YEAR.finditer(text):
        index, done = index + text.count(" ", done, match.start()), match.start()
        yield range(index, index + len(match[0].split()))


def quote(words: Sequence[Draft], span: range, written: str) -> str:
    parts = words[max(span.start - CONTEXT_WORDS, 0) : span.start], words[span.start : span.stop]
    before, said, after = (
        " ".join(word.word for word in part)
        for part in (*parts, words[span.stop : span.stop + CONTEXT_WORDS])
    )
    return f"{before} [{said} -> {written}] {after}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=["development", "held-out"], default="held-out")
    parser.add_argument("--marks", action="store_true")
    parser.add_argument("--sample", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--missed", action="store_true", help="sample the years that stay in words")
    options = parser.parse_args()
    years, in_digits, conversions, missed = Counter[str](), Counter[str](), list[str](), list[str]()
    for name in sorted(path.name.partition(".")[0] for path in (DATA / "text" / "prose").glob("*.tsv.xz")):
        for words in list(read_documents(name))[options.part == "held-out" :: 2]:
            starts, ends = ({getattr(w, edge): at for at, w in enumerate(words)} for edge in ("start", "end"))
            written, said, changed = rewrite(words, options.marks), list_cores(words), dict[int, str]()
            for word, core in zip(written, list_cores(written), strict=True):
                span = range(starts[word.start], ends[word.end] + 1)
                if core != said[span.start]:
                    changed |= dict.fromkeys(span, core)
                    conversions.append(f"{name}: {quote(words, span, word.word)}")
            for span in find_years(words):
                is_year = re.match(r"(19|20)\d\d(?!\d)", changed.get(span.start, "")) and span[-1] in changed
                years[name], in_digits[name] = years[name] + 1, in_digits[name] + bool(is_year)
                missed += [] if is_year else [f"{name}: {quote(words, span, changed.get(span.start, ''))}"]
    pool = missed if options.missed else conversions
    print(*random.Random(options.seed).sample(pool, min(options.sample, len(pool))), sep="\n")
    for name, count in (*years.items(), ("all", years.total())):
        print(f"{name}: {in_digits.get(name, in_digits.total()) / count:.1%} of {count} years get digits")
    print(f"{len(conversions)} conversions")


if __name__ == "__main__":
    main()
