"""`speechseq score`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from speechseq.cli.common import console
from speechseq.errors import SpeechseqError
from speechseq.evaluation.report.tables import Table, comparison_table, rating_tables, score_tables
from speechseq.evaluation.scores.normalising import Normalizer
from speechseq.extras import require

AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]


def score(
    hypotheses: Annotated[Path, Argument(metavar="HYP|-", help="A system's output, one segment a line.")],
    ref: Annotated[list[Path], Option(metavar="FILE", help="What each line should be. Repeat for more.")],
    metric: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="wer, cer, precision, recall, f1, bleu, chrf, meteor.  [default: all]"),
    ] = None,
    normalizer: Annotated[
        Normalizer, Option(help="For error rates, precision, recall and F1; whisper is as published.")
    ] = "english",
    tokenizer: Annotated[
        Literal["13a", "intl", "zh", "char", "none"], Option(help="sacrebleu's, for BLEU and METEOR.")
    ] = "13a",
    lowercase: Annotated[bool, Option("--lowercase", help="BLEU and chrF ignore case.")] = False,
    compare: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Another system's output, for a paired test.")
    ] = None,
    ratings: Annotated[Path | None, Option(metavar="CSV", help="People's ratings of the lines.")] = None,
    resamples: Annotated[int, Option(min=0, max=100_000, help="For intervals and tests; 0 for none.")] = 1000,
    seed: Annotated[int, Option(min=0, help="For resampling.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Score text against references. Needs the eval extra."""
    require("eval", "score")
    from speechseq.evaluation.scores.metrics import Conventions, metric_names
    from speechseq.evaluation.scores.rating_sheets import read_ratings
    from speechseq.evaluation.scores.ratings import analyse
    from speechseq.evaluation.scores.scoring import FORMAT_VERSION, Scorer, read_parallel
    from speechseq.evaluation.scores.significance import Resampling
    from speechseq.files import STDIN

    names, paths = metric_names(metric or ()), [hypotheses, *(compare or ())]
    if [*paths, *ref, ratings].count(STDIN) > 1:
        raise SpeechseqError("only one file can be read from standard input")
    if 0 < resamples < 100:
        raise SpeechseqError(f"--resamples must be 0 or at least 100, not {resamples}")
    systems, references = read_parallel(paths, ref)
    scales = read_ratings(ratings, paths, len(references)) if ratings else {}
    conventions = Conventions(normalizer, tokenizer, lowercase)
    scorer = Scorer(references, names, conventions, Resampling(resamples, seed))
    counts = [scorer.count(lines) for lines in systems]
    result = scorer.scores(counts[0])
    tables = score_tables(result)
    for path, others in zip(paths[1:], counts[1:], strict=True):
        result.setdefault("compared", {})[str(path)] = found = scorer.comparison(counts[0], others)
        tables.append(comparison_table(str(path), found))
    for scale, given in scales.items():
        result.setdefault("ratings", {})[scale] = found = analyse(given, scorer.metrics, counts)
        tables += rating_tables(scale, found)
    if as_json:
        print(json.dumps(result | {"format": FORMAT_VERSION}, ensure_ascii=False))
    else:
        print_tables(tables)


def print_tables(tables: Iterable[Table]) -> None:
    print("\n\n".join("\n".join(map(console.printable, table.lines())) for table in tables))
