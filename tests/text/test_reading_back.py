"""Whatever is written in digits, reading it aloud can give the words that were said."""

# ruff: noqa: SIM905

import random
import re

import pytest

from speechseq.text.numbers import with_digits
from tests.text.words import spoken, text_of

SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
SCALES = ((10**9, "billion"), (10**6, "million"), (1000, "thousand"), (100, "hundred"))
ORDINALS = {"one": "first", "two": "second", "three": "third", "five": "fifth", "twelve": "twelfth"}
ORDINALS |= {"eight": "eighth", "nine": "ninth"}


def say(value):
    for size, name in SCALES:
        if value >= size:
            count, rest = divmod(value, size)
            return f"{say(count)} {name}" + (f" {'and ' * (rest < 100)}{say(rest)}" if rest else "")
    if value < 20:
        return SMALL[value]
    return TENS[value // 10 - 2] + (f" {SMALL[value % 10]}" if value % 10 else "")


def say_pair(first, second):
    return f"{say(first)} {'oh ' * (second < 10)}{say(second)}"


def say_ordinal(value):
    head, _, last = say(value).rpartition(" ")
    return f"{head} {ORDINALS.get(last, re.sub('y$', 'ie', last) + 'th')}".strip()


def say_digits(digits):
    return " ".join(SMALL[int(digit)] for digit in digits)


def list_ways(written):
    """To say it, but for "and", "a" and "oh", which `simplify` takes out."""
    if match := re.fullmatch(r"\$([\d,]+)\.(\d\d)", written):
        cents = [f"{way} dollar {say(int(match[2]))} cent" for way in list_ways(match[1])]
        return [*cents, *(f"{way} dollar" for way in list_ways(written[1:]))]
    for shape, form in (
        (r"\$(.+)", "{} dollar"),
        ("(.+)%", "{} percent"),
        (r"Q(\d)", "q {}"),
        (r"(\d)Q", "{} q"),
    ):
        if match := re.fullmatch(shape, written):
            return [form.format(way) for way in list_ways(match[1])]
    if match := re.fullmatch(r"(.+)([ .-])(\w+)", written):
        rests = list_ways(match[3]) if match[3].isdigit() else [match[3]]
        return [f"{a} {'point ' * (match[2] == '.')}{b}" for a in list_ways(match[1]) for b in rests]
    if match := re.fullmatch(r"(\d+):(\d\d)", written):
        return [say_pair(int(match[1]), int(match[2]))]
    if written[-1].isalpha():
        return [say_ordinal(int(written[:-2]))]
    value = int(written.replace(",", ""))
    hundreds, rest = divmod(value, 100)
    ways = [say(value), f"{say(hundreds)} hundred" + f" {say(rest)}" * bool(rest)] * (written[0] != "0")
    return ways if "," in written else [*ways, say_digits(written), say_pair(hundreds, rest)]


def simplify(said):
    plain = {"and": "", "a": "one", "oh": "zero", "dollars": "dollar", "cents": "cent"}
    return " ".join(filter(None, (plain.get(word, word) for word in re.findall("[a-z]+", said))))


def make_sentence(rng):
    others = "in at from to or and a the since january q point percent dollars cents people pm years costs"
    parts = (
        lambda: rng.choice(others.split()),
        lambda: rng.choice(others.split()),
        lambda: rng.choice([*SMALL, *TENS, "oh", "hundred", "thousand", "million"]),
        lambda: say(rng.randrange(10 ** rng.randint(1, 7))),
        lambda: say_pair(rng.choice([7, 10, 19, 20]), rng.randrange(1, 100)),
        lambda: say_ordinal(rng.randrange(1, 40)),
        lambda: say_digits(str(rng.randrange(10**5))),
    )
    words = " ".join(rng.choice(parts)() for _ in range(rng.randint(1, 6))).split()
    return " ".join(word + rng.choices(["", ",", "."], [30, 2, 1])[0] for word in words)


def test_reading_back_gives_the_words_that_were_said():
    rng, conversions = random.Random(0), 0
    for _ in range(1500):
        words = spoken(make_sentence(rng))
        for word in with_digits(words):
            said = text_of(one for one in words if word.start <= one.start < word.end)
            if word.word != said:
                conversions += 1
                ways = map(simplify, list_ways(word.word.rstrip(",.")))
                assert simplify(said) in ways, f"{word.word} in: {text_of(words)}"
    assert conversions > 500


@pytest.mark.parametrize("seed", range(3))
def test_what_has_one_reading_is_written(seed):
    rng = random.Random(seed)
    for _ in range(100):
        value, year, day = (
            rng.randrange(11, 10 ** rng.randint(2, 8)),
            rng.randrange(1910, 2000),
            rng.randint(1, 31),
        )
        hour, minute, phone = rng.randint(1, 12), rng.randrange(10, 60), f"{rng.randrange(10**10):010}"
        for said, written in (
            (f"we sold {say(value)} of it", f"we sold {value} of it"),
            (f"in {say_pair(*divmod(year, 100))} we left", f"in {year} we left"),
            (f"on june {say(day)} {say(year + 100)} we left", f"on june {day} {year + 100} we left"),
            (f"at {say_pair(hour, minute)} pm", f"at {hour}:{minute} pm"),
            (f"{say(value % 999)} dollars and {say(day)} cents", f"${value % 999}.{day:02}"),
            (f"ring {say_digits(phone)} now", f"ring {phone} now"),
        ):
            assert text_of(with_digits(spoken(said))).replace(",", "") == written


def test_endless_number_words_stay_as_they_are():
    words = spoken("twenty one " * 2000)
    assert with_digits(words) == tuple(words)
