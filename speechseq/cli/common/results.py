"""Prints or files each transcript of `speechseq transcribe` as soon as it is there."""

import sys
from collections import deque
from collections.abc import Iterable
from contextlib import redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from speechseq.batch.archive import Archive
from speechseq.batch.naming import output_names
from speechseq.cli.common import console
from speechseq.defaults import OutputFormat
from speechseq.errors import AudioError, SpeechseqError
from speechseq.formats.cues import Layout
from speechseq.formats.writers import as_json, as_line, written
from speechseq.transcript import Transcript

if TYPE_CHECKING:
    from speechseq.pipeline.transcription import Advance, End


class Results:
    def __init__(
        self, paths: list[Path], archive: Archive | None, format: OutputFormat, layout: Layout, labelled: bool
    ) -> None:
        self._paths, self._archive, self._labelled = paths, archive, labelled
        self._format, self._layout = format, layout
        self._stdout = sys.stdout
        self.failed = False

    @cached_property
    def _names(self) -> dict[Path, str]:
        return output_names(self._paths, {})

    def follow(self, updates: Iterable["Advance | End"]) -> None:
        """The paths as they are read here, in order. Text is printed a segment at a time."""
        from speechseq.pipeline.transcription import End

        prints_segments = not self._archive and self._format == "txt"
        index, has_label = 0, False
        with console.bar() as bar:
            for update in updates:
                if isinstance(update, End):
                    result = update.error or update.transcript
                    if update.error or not (prints_segments and update.transcript.segments):
                        self._deliver(self._paths[index], result, bar)
                    index, has_label = index + 1, False
                    continue
                if update.segment:
                    if prints_segments:
                        bar.hide()
                        if not has_label:
                            self._print_label(self._paths[index])
                        print(as_line(update.segment), end="", file=self._stdout)
                    has_label = True
                bar.update(*self._position(index, update))

    def collect(self, results: Iterable[tuple[Path, Transcript | AudioError]]) -> None:
        """The paths in any order. They are filed at once, but printed in order."""
        due = deque(self._paths)
        held: dict[Path, Transcript | AudioError] = {}
        # Ray prints its own messages to standard output, from a thread.
        with redirect_stdout(sys.stderr), console.bar() as bar:
            for count, (path, result) in enumerate(results, 1):
                if self._archive:
                    self._deliver(path, result, bar)
                else:
                    held[path] = result
                while due and due[0] in held:
                    self._deliver(due[0], held.pop(due.popleft()), bar)
                bar.update(f"{len(self._paths)} files", count, len(self._paths))

    def _position(self, index: int, update: "Advance") -> tuple[str, float, float | None]:
        duration, count = update.recording.duration, len(self._paths)
        if count == 1:
            return self._paths[0].name, update.seconds, duration
        return f"{count} files", index + min(update.seconds / (duration or 1e9), 1), count

    def _deliver(self, path: Path, result: Transcript | AudioError, bar: console.Bar) -> None:
        try:
            if isinstance(result, AudioError):
                raise result
            if self._archive:
                self._archive.write(path, result)
            else:
                bar.hide()
                self._print(path, result)
            if not result.segments:
                console.say(f"{path}: no speech found")
        except SpeechseqError as error:
            bar.hide()
            console.error(str(error))
            self.failed = True

    def _print(self, path: Path, transcript: Transcript) -> None:
        if self._format == "json":
            print(
                as_json(transcript, **({"file": str(path)} if self._labelled else {})),
                end="",
                file=self._stdout,
            )
        elif self._format == "rttm":  # each line names its recording, so several join into one file
            print(written(transcript, "rttm", self._layout, self._names[path]), end="", file=self._stdout)
        else:
            self._print_label(path)
            print(written(transcript, self._format, self._layout), end="", file=self._stdout)

    def _print_label(self, path: Path) -> None:
        if self._labelled:
            print(f"==> {console.printable(path)} <==", file=self._stdout)
