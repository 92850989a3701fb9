"""The task `dates`: spoken dates to ISO dates, a toy that shows in seconds what each option does."""

import random
from dataclasses import dataclass
from datetime import date, timedelta

import torch

from speechseq.decoding.spoken_forms import name_amount, name_ordinal
from speechseq.models.attention.decoder import PADDING
from speechseq.seq2seq.subwords import Subwords
from speechseq.seq2seq.training.sentence_pairs import Example, Links
from speechseq.seq2seq.training.translation import (
    Corpus,
    TranslatorOptions,
    alignment_of,
    export,
    fit,
    teacher_forced,
)
from speechseq.seq2seq.translator_network import TranslationNetwork
from speechseq.training.attention.losses import coverage, symmetry
from speechseq.training.job import Job

_FIRST_DAY, _DAYS, _TRAINING, _HELD_OUT = date(1950, 1, 1), 36_524, 4000, 300
_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
# Which tokens of " 1991-03-25" each part decides.
_DIGITS = {"century": (1, 2), "year": (3, 4), "month": (6, 7), "day": (9, 10)}
_FORMS = ("the day of month century year", "month day century year", "day month century year")


@dataclass(frozen=True, kw_only=True)
class DatesOptions(TranslatorOptions):
    steps: int | None = 300
    width: int = 32
    dropout: float = 0.0
    label_smoothing: float = 0.0
    batch_tokens: int = 352
    learning_rate: float = 0.02


def run(job: Job, options: DatesOptions) -> list[str]:
    corpus = dates_corpus()
    networks = fit(job, options, corpus)
    if job.leads:
        export(job.folder, networks, options, corpus)
    return [f"{name}: {value:.3f}" for name, value in measured(networks, corpus, options).items()]


def dates_corpus() -> Corpus:
    """No held-out day is trained on, in any form."""
    chance = random.Random(0)
    days = [_FIRST_DAY + timedelta(n) for n in chance.sample(range(_DAYS), _TRAINING + _HELD_OUT)]
    said = [spoken(day, chance.choice(_FORMS), weekday=chance.random() < 0.5) for day in days]
    # With room to spare, each word is one token.
    sources, targets = Subwords.learn((text for text, _ in said), 1000), Subwords.learn(map(str, days), 1000)
    examples = [
        Example(sources.tokens(text), targets.tokens(str(day)), links)
        for day, (text, links) in zip(days, said, strict=True)
    ]
    return Corpus(sources, targets, examples[:_TRAINING], examples[_TRAINING:])


def spoken(day: date, form: str, weekday: bool) -> tuple[str, Links]:
    century, year = divmod(day.year, 100)
    *tens, last = name_amount(day.day).split()
    parts = {
        "century": name_amount(century).split(),
        "year": ["oh"] * (0 < year < 10) + (name_amount(year).split() if year else ["hundred"]),
        "month": [_MONTHS.split()[day.month - 1]],
        "day": [*tens, name_ordinal(last)],
    }
    words, links = [_WEEKDAYS.split()[day.weekday()]] * weekday, list[tuple[int, int]]()
    for part in form.split():
        first = len(words)
        words += parts.get(part, [part])
        if part in _DIGITS:  # tens from the first word, units from the last
            links += zip((first, len(words) - 1), _DIGITS[part], strict=True)
    return " ".join(words), links


@torch.no_grad()
def measured(networks: list[TranslationNetwork], corpus: Corpus, options: DatesOptions) -> dict[str, float]:
    """On the held-out dates. One is exact if every token is the likeliest, so that greedy search finds it."""
    examples = corpus.validation
    decoded, targets = teacher_forced(networks[0], examples, options.reverse_source)
    right = (decoded.logits.argmax(1) == targets[targets != PADDING]).view(targets.shape)
    figures = {"exact dates": right.all(1).float().mean()}
    if options.context != "none":
        weights, alignment = decoded.weights, alignment_of(examples, decoded.weights)
        figures["attention on the right word"] = (weights * alignment).sum() / alignment.sum()
        figures["coverage loss"] = coverage(weights, decoded.fertility) / len(examples)
    if options.symmetry:
        opposite = teacher_forced(networks[1], [example.opposite() for example in examples])[0]
        figures["trace"] = symmetry(decoded.weights, opposite.weights) / len(examples)
    return {name: value.item() for name, value in figures.items()}
