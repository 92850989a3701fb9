"""`speechseq evaluate`."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Argument, Exit, Option

from speechseq.cli.common import console, options, speakers
from speechseq.cli.common.recognition import Recognition, with_recognition
from speechseq.cli.score import AsJson, print_tables
from speechseq.errors import SpeechseqError
from speechseq.evaluation.report.tables import evaluation_tables, speaker_table
from speechseq.evaluation.scores.normalising import Normalizer
from speechseq.extras import require

if TYPE_CHECKING:
    from speechseq.evaluation.datasets import Utterance
    from speechseq.evaluation.running import Outcome
    from speechseq.pipeline.speakers import TurnFinder

Number = TypeVar("Number", int, float)


@with_recognition
def evaluate(
    data: Annotated[
        str,
        Argument(help="A JSON Lines manifest, a TSV or CSV, a LibriSpeech folder, or audio with .txt files."),
    ],
    report: Annotated[Path | None, Option(metavar="FILE.html", help="Write a page to look through.")] = None,
    worst: Annotated[int, Option(min=0, max=200, help="How many utterances the page shows.")] = 10,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="DIR", help="Write outputs.txt and references.txt, for 'score'."),
    ] = None,
    force: options.Force = False,
    as_json: AsJson = False,
    live: Annotated[bool, Option("--live", help="Stream each recording, and measure the lag.")] = False,
    sweep: Annotated[bool, Option("--sweep", help="Compare beam widths, and for Whisper alphas.")] = False,
    beams: Annotated[
        str | None, Option(metavar="N,N...", help="To sweep.  [default: 1,2,5,10,20,50,100]")
    ] = None,
    alphas: Annotated[str | None, Option(metavar="A,A...", help="To sweep.  [default: 0,0.7,1]")] = None,
    attribution: Annotated[bool, Option(help="Tell the search's errors from the model's.")] = True,
    normalizer: Annotated[
        Normalizer | None, Option(help="whisper is as published.  [default: english for English, else basic]")
    ] = None,
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Only the first N utterances.")] = None,
    speaker_count: speakers.Count = None,
    speaker_clips: speakers.Clips = None,
    speaker_model: speakers.Model = None,
    *,
    recognition: Recognition,
) -> None:
    """Measure a model on your own recordings. Needs the eval extra."""
    require("eval", "evaluate")
    from speechseq.batch.ledger import Origin
    from speechseq.batch.outputs import OutputFile, OutputFolder
    from speechseq.evaluation import footprint, running
    from speechseq.evaluation import sweep as sweeping
    from speechseq.evaluation.datasets import read_dataset

    widths, powers = _numbers("--beams", beams, int), _numbers("--alphas", alphas, float)
    if (sweep := sweep or bool(widths or powers)) and live:
        raise SpeechseqError("a sweep reads files, so it cannot be combined with --live")
    if not data:  # as from an unset variable; as a path it would be the whole current folder
        raise SpeechseqError("the name of the data is empty")
    entries = read_dataset(Path(data), recognition.task == "translate", with_turns=not (live or sweep))[
        :limit
    ]
    utterances = [entry for entry in entries if entry.reference]
    if not utterances and (report or output):
        raise SpeechseqError("--report and -o need references, and these entries have only turns")
    finder = _turn_finder(entries, speaker_count, speaker_clips, speaker_model, recognition.threads)
    if report:
        _check_report_name(report)
    recordings = [utterance.audio for utterance in utterances]
    texts = [utterance.reference for utterance in utterances]
    page = OutputFile(report, force, recordings, texts) if report else None
    folder, origin = (
        OutputFolder(output, force) if output else None,
        Origin(recordings if output else [], texts),
    )
    pipeline = recognition.load()
    loaded, trials = pipeline.model, []
    with console.bar() as bar:
        if sweep:
            usual_powers = sweeping.ALPHAS if "alpha" in loaded.honours else [loaded.settings.alpha]
            trials = sweeping.trials_of(pipeline, widths or sweeping.BEAMS, powers or usual_powers)
            sweeping.sweep(trials, utterances, bar.update)
            run = trials[0].run
        else:
            run = (running.run_live if live else running.run_files)(pipeline, utterances, bar.update)
    costs = {
        "peak_memory_bytes": footprint.peak_memory(),
        "model_bytes": loaded.size_in_bytes(),
    }
    diarization = {}
    if finder:
        from speechseq.evaluation.speakers import assess_speakers

        with console.bar() as bar:
            textless = running.run_files(pipeline, [e for e in entries if not e.reference], bar.update)
            run.unreadable += textless.unreadable
            if scored := [one for one in (*run.outcomes, *textless.outcomes) if one.utterance.turns]:
                diarization = {"speakers": assess_speakers(finder, scored, bar.update)}
    for error in run.unreadable:
        console.error(f"{error}; it is left out")
    if not run.outcomes:
        if diarization:
            _print_speakers_alone(diarization, as_json)
        raise Exit(0 if diarization and not run.unreadable else 1)
    if folder:
        folder.write(_as_lines(run.outcomes), origin)

    # Only now, so that the peak is the recogniser's.
    from speechseq.evaluation.assessment import Assessment
    from speechseq.evaluation.scores.scoring import FORMAT_VERSION

    assessment = Assessment(loaded, run, normalizer)
    result: dict[str, Any] = assessment.totals() | costs | diarization | {"format": FORMAT_VERSION}
    result["settings"] |= {"ensemble": ",".join(recognition.ensemble)} if recognition.ensemble else {}
    result["settings"] |= {"device": recognition.device, "threads": recognition.threads or "auto"}
    if trials:
        result["sweep"] = assessment.swept(trials)
    if attribution:
        with console.bar() as bar:
            result["attribution"] = assessment.attribution(bar.update)
    if as_json:
        print(json.dumps(result, ensure_ascii=False))
    else:
        print_tables(evaluation_tables(result))
    if page:
        from speechseq.evaluation.report.page import html_report

        with console.bar() as bar:
            page.write(html_report(data, assessment, result, worst, bar.update))
        console.say(f"Wrote {report}")
    if run.unreadable:
        raise Exit(1)


def _turn_finder(
    entries: Sequence["Utterance"],
    count: str | None,
    clips: list[str] | None,
    model: Path | None,
    threads: int | None,
) -> "TurnFinder | None":
    """Where speakers were not asked for and cannot be had, the other scores are still given."""
    from speechseq.models.speakers.loading import SpeakerModels
    from speechseq.pipeline.speakers import TurnFinder
    from speechseq.runtime.devices import default_threads
    from speechseq.settings import Settings

    settings, is_asked = (
        Settings().changed(speakers.parse_options(count, clips, model)),
        count or clips or model,
    )
    if not any(entry.turns for entry in entries):
        if is_asked:
            raise SpeechseqError(
                "speakers are scored only for a manifest with turns, without --live or --sweep"
            )
        return None
    try:
        require("eval", "scoring speakers", only="pyannote")
        with console.bar(log_without_terminal=True) as bar:
            diarizer = SpeakerModels(threads or default_threads()).load(settings.speaker_model, bar.update)
    except SpeechseqError as error:
        if is_asked or not any(entry.reference for entry in entries):
            raise
        console.say(f"Speakers are not scored: {error}")
        return None
    return TurnFinder(diarizer, settings)


def _print_speakers_alone(result: dict[str, Any], as_json: bool) -> None:
    from speechseq.evaluation.scores.scoring import FORMAT_VERSION

    if as_json:
        print(json.dumps(result | {"format": FORMAT_VERSION}, ensure_ascii=False))
    else:
        print_tables([speaker_table(result["speakers"])])


def _numbers(flag: str, typed: str | None, kind: Callable[[str], Number]) -> list[Number]:
    try:
        return [kind(text) for text in (typed or "").replace(",", " ").split()]
    except ValueError:
        example = "1,5,20" if kind is int else "0,0.5,1"
        raise SpeechseqError(f"{flag} takes numbers such as {example}, not {typed!r}") from None


def _check_report_name(report: Path) -> None:
    if report.is_dir() or report.suffix.lower() not in (".html", ".htm"):
        raise SpeechseqError(f"--report needs a file name that ends in .html, not {report}")


def _as_lines(outcomes: Sequence["Outcome"]) -> dict[str, str]:
    return {
        "outputs.txt": "".join(f"{outcome.text}\n" for outcome in outcomes),
        "references.txt": "".join(f"{outcome.utterance.reference}\n" for outcome in outcomes),
    }
