"""`speechseq transcribe`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from speechseq.cli import console
from speechseq.cli.recognition import Recognition, with_recognition
from speechseq.defaults import DEFAULT_BEAM, OutputFormat
from speechseq.errors import SpeechseqError, cause_of
from speechseq.offline.files import media_in, output_names, write_atomically
from speechseq.results import Segment, Transcript
from speechseq.text.writers import WRITERS, as_json

if TYPE_CHECKING:
    from speechseq.offline.transcription import Advance, End

_STDIN = Path("-")


@with_recognition
def transcribe(
    inputs: Annotated[list[str], Argument(metavar="FILE|DIR|-...", help="Audio or video.")],
    format: Annotated[OutputFormat, Option("-f", "--format", help="json has word times.")] = "txt",
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="DIR", help="Write DIR/<stem>.<format> instead of printing."),
    ] = None,
    nbest: Annotated[int, Option(min=1, help="In json, list up to this many readings of each segment.")] = 1,
    *,
    recognition: Recognition,
) -> None:
    """Transcribe files, folders or standard input."""
    from speechseq.audio.decoding import AudioFile
    from speechseq.offline.transcription import transcribe_all
    from speechseq.recognizer import check_nbest

    check_nbest(nbest, recognition.beam or DEFAULT_BEAM)
    paths, all_found = _find(inputs)
    if not paths:
        raise Exit(1)
    files = [AudioFile(console.standard_input() if path == _STDIN else path) for path in paths]
    results = _Results(paths, format, output, labelled=len(inputs) > 1 or Path(inputs[0]).is_dir())
    recognizer = recognition.load()
    check_nbest(nbest, recognizer._reader.beam)
    if not (results.follow(transcribe_all(recognizer._reader, files, nbest)) and all_found):
        raise Exit(1)


def _find(inputs: list[str]) -> tuple[list[Path], bool]:
    """Each file once. What is missing is reported now, before a model is loaded."""
    paths: list[Path] = []
    all_found = True
    if "" in inputs:  # as from an unset variable; as a path it would be the whole current folder
        console.error("a file name is empty")
        all_found = False
    for given in map(Path, filter(None, inputs)):
        try:
            if given != _STDIN:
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


class _Results:
    """Prints or writes each transcript as soon as it is there."""

    def __init__(self, paths: list[Path], format: OutputFormat, folder: Path | None, labelled: bool) -> None:
        self._paths, self._format, self._labelled = paths, format, labelled
        self._prints_segments = folder is None and format == "txt"
        self._targets: list[Path] = []
        if folder:
            if folder.exists() and not folder.is_dir():
                raise SpeechseqError(f"{folder} is a file, and -o needs a folder")
            folder.mkdir(parents=True, exist_ok=True)
            names = output_names([Path("stdin") if path == _STDIN else path for path in paths])
            self._targets = [folder / f"{name}.{format}" for name in names]

    def follow(self, updates: Iterable["Advance | End"]) -> bool:
        """Whether every file was done."""
        from speechseq.offline.transcription import End

        index, failed = 0, False
        segments: list[Segment] = []
        with console.bar() as bar:
            for update in updates:
                if isinstance(update, End):
                    if update.error or not self._targets:
                        bar.hide()
                    problem = update.error or self._deliver(
                        index, Transcript(tuple(segments), update.language)
                    )
                    if problem:
                        console.error(str(problem))
                    index, failed, segments = index + 1, failed or bool(problem), []
                    continue
                if update.segment:
                    if self._prints_segments:
                        bar.hide()
                        if self._labelled and not segments:
                            self._print_label(index)
                        print(update.segment.text)
                    segments.append(update.segment)
                bar.update(*self._position(index, update))
        return not failed

    def _position(self, index: int, update: "Advance") -> tuple[str, float, float | None]:
        duration = update.recording.duration
        if len(self._paths) == 1:
            return self._paths[0].name, update.seconds, duration
        return (
            f"{len(self._paths)} files",
            index + min(update.seconds / (duration or 1e9), 1),
            len(self._paths),
        )

    def _deliver(self, index: int, transcript: Transcript) -> str | None:
        """Returns what went wrong, if anything."""
        if self._targets:
            try:
                write_atomically(self._targets[index], WRITERS[self._format](transcript))
            except OSError as error:
                return f"{self._targets[index]}: {cause_of(error)}"
        elif self._format == "json":
            print(
                as_json(transcript, **({"file": str(self._paths[index])} if self._labelled else {})), end=""
            )
        elif self._labelled and not transcript.segments:
            self._print_label(index)
        if not transcript.segments:
            console.say(f"{self._paths[index]}: no speech found")
        return None

    def _print_label(self, index: int) -> None:
        print(f"==> {console.printable(self._paths[index])} <==")
