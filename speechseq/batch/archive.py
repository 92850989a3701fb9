"""A folder of transcripts, each written whole or not at all."""

from collections.abc import Sequence
from pathlib import Path

from speechseq.batch.ledger import LEDGER, Ledger
from speechseq.batch.naming import output_names
from speechseq.defaults import OutputFormat
from speechseq.errors import SpeechseqError, cause_of
from speechseq.files import STDIN, write_atomically
from speechseq.formats.cues import Layout
from speechseq.formats.writers import written
from speechseq.transcript import Transcript


class Archive:
    """With a `recipe`, what is finished is recorded, so that another run can skip it."""

    def __init__(
        self,
        folder: Path,
        sources: Sequence[Path],
        formats: Sequence[OutputFormat],
        layout: Layout,
        recipe: str | None = None,
    ) -> None:
        if folder.exists() and not folder.is_dir():
            raise SpeechseqError(f"{folder} is a file, and -o needs a folder")
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._formats, self._layout = folder, formats, layout
        stems = output_names([Path("stdin") if source == STDIN else source for source in sources])
        self._stems = dict(zip(sources, stems, strict=True))
        self._records = recipe is not None
        self._ledger = Ledger(folder, recipe or "")

    def targets(self, source: Path) -> list[Path]:
        return [self._folder / name for name in self._names(source)]

    def is_finished(self, source: Path) -> bool:
        return self._can_record(source) and self._ledger.is_finished(source, self._names(source))

    def write(self, source: Path, transcript: Transcript) -> None:
        names, target = self._names(source), self._folder / LEDGER
        try:
            self._ledger.forget(names)
            for target, format in zip(self.targets(source), self._formats, strict=True):
                write_atomically(target, written(transcript, format, self._layout))
            target = self._folder / LEDGER
            if self._can_record(source):
                self._ledger.finish(source, names)
        except OSError as error:
            raise SpeechseqError(f"{target}: {cause_of(error)}") from error

    def _names(self, source: Path) -> list[str]:
        return [f"{self._stems[source]}.{format}" for format in self._formats]

    def _can_record(self, source: Path) -> bool:
        """A pipe cannot be read again."""
        return self._records and source != STDIN and source.is_file()
