"""Results as tables of text, for the terminal and the report alike."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

TITLES = {"precision": "Precision", "recall": "Recall", "chrf": "chrF"}
CAUSES = {
    "search": "the reference scores higher, and the search missed it",
    "model": "the model prefers its own output",
    "dropped": "the speech was taken for noise or silence",
    "writing": "the same words, spaced or written otherwise",
    "unscorable": "the model cannot spell the reference, or it is too long for the audio",
}


class Table(NamedTuple):
    title: str
    header: Sequence[str]  # may be empty
    rows: Sequence[Sequence[str]]
    notes: Sequence[str] = ()

    def lines(self) -> Iterator[str]:
        rows = [row for row in (self.header, *self.rows) if row]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        yield self.title
        for row in rows:
            yield "  " + "  ".join(map(str.ljust, row, widths)).rstrip()
        yield from (f"  {note}" for note in self.notes)


def title_of(metric: str) -> str:
    return TITLES.get(metric, metric.upper())


def number(value: float | None, form: str = ".2f") -> str:
    return "n/a" if value is None else format(value, form)


def counted(count: int, thing: str) -> str:
    return f"{count} {thing}{'s' * (count != 1)}"


def abridge(text: str) -> str:
    """Cuts the middle out of a word too long for a table, such as Common Voice's id of a speaker."""
    return re.sub(r"(\S{14})\S{9,}(\S{10})", r"\1…\2", text)


def score_tables(result: Mapping[str, Any], unit: str = "line") -> list[Table]:
    details, bootstrap = result["details"], result["bootstrap"]
    rows = [
        (title_of(name), number(result[name]), _interval(parts["interval"]), _parts(parts))
        for name, parts in details.items()
    ]
    sharing: dict[str, list[str]] = {}
    for name, parts in details.items():
        sharing.setdefault(parts["settings"], []).append(title_of(name))
    settings = [(", ".join(names), text) for text, names in sharing.items()]
    if any(parts["interval"] for parts in details.values()):
        method = f"percentile bootstrap over {unit}s|resamples:{bootstrap['resamples']}"
        settings.append(("Intervals", f"{method}|seed:{bootstrap['seed']}"))
    title = f"Scores in percent, over {counted(result['lines'], unit)}"
    return [Table(title, ("", "score", "95% interval", ""), rows), Table("Settings", (), settings)]


def comparison_table(name: str, scores: Mapping[str, Any]) -> Table:
    rows = [
        (
            title_of(metric),
            number(found["score"]),
            number(found["difference"], "+.2f"),
            _interval(found["interval"]),
            number(found["p"], ".3f"),
        )
        for metric, found in scores.items()
    ]
    note = "p is two-sided, from a paired permutation test: below 0.05, chance is an unlikely cause."
    return Table(f"Compared: {name}", ("", "score", "less HYP's", "95% interval", "p"), rows, [note])


def rating_tables(scale: str, found: Mapping[str, Any]) -> list[Table]:
    raters = [
        (
            abridge(name),
            str(rater["items"]),
            *(number(rater[key]) for key in ("mean", "standard_deviation", "agreement")),
            "disagrees with the rest" * rater["flagged"],
        )
        for name, rater in found["raters"].items()
    ]
    pairs = [
        (
            " and ".join(map(abridge, p["raters"])),
            str(p["items"]),
            number(p["kappa"]),
            number(p["weighted_kappa"]),
        )
        for p in found["pairs"]
    ]
    metrics = [
        (title_of(name), *(number(value, ".3f") for value in values.values()))
        for name, values in found["correlations"].items()
    ]
    tables = [
        Table(f"Raters of {scale}", ("", "items", "mean", "deviation", "r with the rest", ""), raters),
        Table(f"Cohen's kappa on {scale}", ("", "items", "kappa", "quadratic weights"), pairs),
        Table(
            f"Correlation with the raters' mean z-score for {scale}, over {counted(found['items'], 'item')}",
            ("", "Pearson", "Spearman", "Kendall"),
            metrics,
        ),
    ]
    return [table for table in tables if table.rows]


def evaluation_tables(result: Mapping[str, Any]) -> list[Table]:
    scores, settings = score_tables(result, unit="utterance")
    decoding = "|".join(f"{name}:{value}" for name, value in result["settings"].items())
    tables = [scores, _cost_table(result)]
    if speakers := result.get("speakers"):
        tables.append(speaker_table(speakers))
    if attribution := result.get("attribution"):
        tables.append(_attribution_table(attribution))
    if trials := result.get("sweep"):
        tables.append(_sweep_table(trials, headline_of(result)))
    return [*tables, settings._replace(rows=[("Decoding", decoding), *settings.rows])]


def speaker_table(found: Mapping[str, Any]) -> Table:
    parts = ", ".join(
        f"{name.replace('_', ' ')} {number(found[name])}" for name in ("missed", "false_alarm", "confusion")
    )
    count = len(found["recordings"])
    rows = [
        ("DER", number(found["der"]), parts),
        (
            "wrong-speaker words",
            number(found["wrong_speaker_words"]),
            f"of {counted(found['words'], 'word')}",
        ),
        ("right count", f"{found['right_counts']} of {count}", ""),
    ]
    note = "DER has no collar and counts overlap. Words count where exactly one person speaks."
    return Table(f"Speakers in percent, over {counted(count, 'recording')}", (), rows, [note])


def headline_of(result: Mapping[str, Any]) -> str:
    return str(next(iter(result["details"])))


def breakdown_tables(result: Mapping[str, Any]) -> list[Table]:
    metric = headline_of(result)
    tables = [
        Table(
            f"{title_of(metric)} by {kind}",
            (kind, "utterances", "seconds", title_of(metric)),
            [
                (
                    group[kind],
                    str(group["utterances"]),
                    number(group["seconds"], ".0f"),
                    number(group[metric]),
                )
                for group in result[f"by_{kind}"]
            ],
        )
        for kind in ("speaker", "length")
    ]
    confusions = [
        (found["reference"] or "(nothing)", found["output"] or "(nothing)", str(found["count"]))
        for found in result["confusions"]
    ]
    tables.append(Table("Commonest confusions", ("reference", "output", "times"), confusions))
    return [table for table in tables if table.rows]


def _cost_table(result: Mapping[str, Any]) -> Table:
    def megabytes(count: int | None) -> str:
        return "n/a" if count is None else f"{count / 1e6:,.0f} MB"

    times = f"{result['audio_seconds']:.1f} s of audio in {result['computing_seconds']:.1f} s"
    rows = [
        ("Speed", f"{result['times_real_time']:.1f} times real time: {times}"),
        ("Peak memory", megabytes(result["peak_memory_bytes"])),
        ("Model size", megabytes(result["model_bytes"])),
    ]
    if not (live := result.get("live")):
        return Table("Cost", (), rows)
    metric = headline_of(result)
    lags = ", ".join(f"{name.replace('_', ' ')} {1000 * lag:.0f} ms" for name, lag in live["lag"].items())
    rows += [
        ("Commit lag", f"{lags}; without computing" if lags else "n/a"),
        (f"{title_of(metric)} of the commits", number(live[f"{metric}_of_commits"])),
        (f"{title_of(metric)} as files", number(live[f"{metric}_as_files"])),
    ]
    return Table("Live", (), rows, ["The scores above are those of the finals."])


def _attribution_table(found: Mapping[str, Any]) -> Table:
    if "counts" not in found:
        return Table("Search or model", (), [], [f"This does not apply: {found['not_applicable']}."])
    rows = [
        (cause, str(count), f"{found['shares'][cause]:.0f}%", CAUSES[cause])
        for cause, count in found["counts"].items()
        if count or cause in ("search", "model")
    ]
    if not (wrong := sum(found["counts"].values())):
        return Table("Search or model", (), [], ["No output is wrong."])
    return Table(f"Search or model, in {counted(wrong, 'wrong chunk')} of speech", (), rows, found["advice"])


def _sweep_table(trials: Sequence[Mapping[str, Any]], metric: str) -> Table:
    has_alpha = "alpha" in trials[0]
    rows = [
        (
            str(trial["beam"]),
            *([f"{trial['alpha']:g}"] if has_alpha else []),
            number(trial[metric]),
            number(trial["search_seconds"]),
            number(trial["times_real_time"], ".1f"),
        )
        for trial in trials
    ]
    header = ("beam", *["alpha"] * has_alpha, title_of(metric), "seconds of search", "times real time")
    return Table("Sweep", header, rows, ["The encoder ran once, and its time counts in each row's speed."])


def _interval(ends: Sequence[float] | None) -> str:
    return " to ".join(map(number, ends)) if ends else "n/a"


def _parts(parts: Mapping[str, Any]) -> str:
    if "matches" not in parts:
        named = ((key, value) for key, value in parts.items() if key not in ("interval", "settings"))
        return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in named)
    precisions = ", ".join(
        f"{order}-grams {matches}/{ngrams} = {precision:.1f}"
        for order, matches, ngrams, precision in zip(
            range(1, 5), parts["matches"], parts["ngrams"], parts["precisions"], strict=True
        )
    )
    lengths = f"{parts['output_length']} tokens for {parts['reference_length']}"
    return f"{precisions}; brevity penalty {parts['brevity_penalty']:.3f} ({lengths})"
