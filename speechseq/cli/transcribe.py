"""`speechseq transcribe`."""

import os
import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from speechseq import defaults
from speechseq.batch.naming import media_in
from speechseq.cli.common import console, options, output, speakers
from speechseq.cli.common.recognition import Recognition, with_recognition
from speechseq.errors import SpeechseqError, cause_of
from speechseq.files import STDIN

if TYPE_CHECKING:
    from speechseq.batch.archive import Archive
    from speechseq.batch.cluster import RayJob
    from speechseq.settings import Changes

_RAY_ADDRESS = re.compile(r"auto|local|ray://.+|[\w.-]+:\d+|\[[\da-fA-F:]+\]:\d+")


@with_recognition
def transcribe(
    inputs: Annotated[list[str], Argument(metavar="FILE|DIR|-", help="Audio or video.")],
    format: output.Format = "txt",
    folder: output.Folder = None,
    channels: Annotated[defaults.Channels, Option(help="split reads each apart and labels it.")] = "mix",
    speaker_count: speakers.Count = None,
    speaker_clips: speakers.Clips = None,
    speaker_model: speakers.Model = None,
    track: options.Track = None,
    max_line_width: output.LineWidth = defaults.DEFAULT_LINE_WIDTH,
    max_line_count: output.LineCount = defaults.DEFAULT_LINE_COUNT,
    max_cue_seconds: output.CueSeconds = defaults.DEFAULT_CUE_SECONDS,
    max_cps: output.CharactersPerSecond = defaults.DEFAULT_CPS,
    nbest: Annotated[
        int, Option(min=1, help="In json, list up to this many hypotheses of each segment.")
    ] = 1,
    force: Annotated[
        bool, Option("--force", help="Redo finished files, and replace files without keeping a backup.")
    ] = False,
    ray: Annotated[
        bool, Option("--ray", help="Share the files out on Ray. A cluster's address may follow it.")
    ] = False,
    attention: Annotated[
        Path | None,
        Option(metavar="FILE.png", help="Draw a trained attention decoder's map of the first segment."),
    ] = None,
    *,
    recognition: Recognition,
) -> None:
    """Transcribe files, folders or standard input."""
    from speechseq.audio.decoding import AudioFile
    from speechseq.batch.archive import Archive
    from speechseq.batch.cluster import transcribe_on_ray
    from speechseq.cli.common.results import Results
    from speechseq.formats.cues import Layout
    from speechseq.languages import code_of
    from speechseq.pipeline.channels import transcribe_channels
    from speechseq.recognizer import check_nbest

    check_nbest(nbest, recognition.beam or defaults.DEFAULT_BEAM)
    count = speaker_count if speaker_count is not None or not (speaker_clips or speaker_model) else "auto"
    speaking = speakers.parse_options(count, speaker_clips, speaker_model)
    if count and channels == "split":
        raise SpeechseqError("--speakers listens to the mix, so it cannot be combined with --channels split")
    formats, layout = (
        output.formats_of(format, folder, has_speakers=bool(count)),
        Layout(max_line_width, max_line_count, max_cue_seconds, max_cps),
    )
    address, inputs = _without_address(inputs) if ray else (None, inputs)
    paths, all_found = _find(inputs)
    if not paths:
        raise Exit(1)
    picture = None
    if attention:
        from speechseq.batch.outputs import OutputFile
        from speechseq.evaluation.report.speech_attention import check_drawing

        check_drawing(
            attention,
            recognition.model_names()[0],
            one_file=len(paths) == 1 and paths[0].is_file() and not ray,
        )
        picture = OutputFile(attention, force, paths)
    several = len(inputs) > 1 or Path(inputs[0]).is_dir()
    archive = None
    if folder:
        # An option that is not given stays out, or records from before it existed would be stale.
        chosen = (
            layout.to_dict() | {"nbest": nbest, "channels": channels} | ({"track": track} if track else {})
        )
        recipe = _recipe(recognition, speaking, chosen) if several else None
        archive = Archive(folder, paths, formats, layout, recipe, force)
        paths = _unfinished(archive, paths, force)
    results = Results(paths, archive, formats[0], layout, labelled=several)
    if paths and address:
        results.collect(
            transcribe_on_ray(address, _job(recognition, speaking, nbest, channels, track), paths)
        )
    elif paths:
        open_audio = partial(AudioFile, track=track, language=code_of(recognition.language))
        files = [open_audio(console.standard_input() if path == STDIN else path) for path in paths]
        pipeline = recognition.load(speaking)
        check_nbest(nbest, pipeline.model.beam)
        results.follow(transcribe_channels(pipeline, files, nbest, channels))
        if picture and not results.failed:
            from speechseq.evaluation.report.speech_attention import draw_first_segment

            draw_first_segment(picture, pipeline.model, open_audio(paths[0]))
    if results.failed or not all_found:
        raise Exit(1)


def _without_address(arguments: list[str]) -> tuple[str, list[str]]:
    """Ray's address and the inputs. They are told apart by their look, so `--ray DIR` works too."""
    from speechseq.batch.cluster import LOCAL

    addresses = [text for text in arguments if _RAY_ADDRESS.fullmatch(text) and not Path(text).exists()]
    inputs = [text for text in arguments if text not in addresses[:1]]
    if not inputs or "-" in inputs:
        raise SpeechseqError("--ray needs files or folders, which its workers can open")
    return addresses[0] if addresses else os.environ.get("RAY_ADDRESS") or LOCAL, inputs


def _recipe(recognition: Recognition, speaking: "Changes", options: dict[str, object]) -> str:
    from speechseq.batch.ledger import recipe_of
    from speechseq.settings import Settings

    if recognition.model == defaults.DEFAULT_MODEL and not recognition.language:
        options = options | {"keeps_model": True}  # unnamed, it would hand other languages over
    return recipe_of(recognition.model_names(), Settings().changed(recognition.changes() | speaking), options)


def _unfinished(archive: "Archive", paths: list[Path], force: bool) -> list[Path]:
    left = [path for path in paths if force or not archive.is_finished(path)]
    if skipped := len(paths) - len(left):
        console.say(f"Skipping {skipped} of {len(paths)} files, finished before; --force redoes them.")
    return left


def _job(
    recognition: Recognition, speaking: "Changes", nbest: int, channels: defaults.Channels, track: int | None
) -> "RayJob":
    """With absolute paths, since a worker has another current folder."""
    from speechseq.batch.cluster import RayJob
    from speechseq.recognizer import load

    names = recognition.model_names()
    first, *ensemble = (str(Path(name).absolute()) if Path(name).is_dir() else name for name in names)
    model = None if recognition.model is None else first
    changes = recognition.changes() | speaking
    changes["lm"] = recognition.lm and recognition.lm.expanduser().absolute()
    loading = partial(load, model, ensemble=ensemble, backend=recognition.backend, **changes)
    return RayJob(loading, nbest, channels, recognition.device, recognition.threads, track)


def _find(inputs: list[str]) -> tuple[list[Path], bool]:
    """Each file once. What is missing is reported now, before a model is loaded."""
    paths: list[Path] = []
    all_found = True
    if "" in inputs:  # as from an unset variable; as a path it would be the whole current folder
        console.error("a file name is empty")
        all_found = False
    for given in map(Path, filter(None, inputs)):
        try:
            if given != STDIN:
                given.stat()
            found = media_in(given) if given.is_dir() else [given]
            problem = None if found else "it holds no audio or video files"
        except OSError as error:
            found, problem = [], cause_of(error)
        if problem:
            console.error(f"{given}: {problem}")
            all_found = False
        paths += found
    return list({path.absolute(): path for path in paths}.values()), all_found
