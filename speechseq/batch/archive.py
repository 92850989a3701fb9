"""A folder of transcripts, each written whole or not at all."""

from collections.abc import Sequence
from pathlib import Path

from speechseq.batch.ledger import Origin
from speechseq.batch.naming import output_names
from speechseq.batch.outputs import OutputFolder
from speechseq.defaults import OutputFormat
from speechseq.files import STDIN
from speechseq.formats.cues import Layout
from speechseq.formats.writers import written
from speechseq.transcript import Transcript


def name_outputs(sources: Sequence[Path]) -> dict[Path, str]:
    stems = output_names([Path("stdin") if source == STDIN else source for source in sources])
    return dict(zip(sources, stems, strict=True))


class Archive:
    """With a `recipe`, what is finished is recorded, so that another run can skip it."""

    def __init__(
        self,
        folder: Path,
        sources: Sequence[Path],
        formats: Sequence[OutputFormat],
        layout: Layout,
        recipe: str | None = None,
        force: bool = False,
    ) -> None:
        self._folder, self._formats, self._layout = OutputFolder(folder, force, recipe), formats, layout
        self._stems = name_outputs(sources)
        self._origins = {source: Origin([source]) for source in sources}

    def targets(self, source: Path) -> list[Path]:
        return [self._folder.path / name for name in self._names(source)]

    def is_finished(self, source: Path) -> bool:
        return self._folder.ledger.is_finished(self._origins[source], self._names(source))

    def write(self, source: Path, transcript: Transcript) -> None:
        contents = (
            written(transcript, format, self._layout, self._stems[source]) for format in self._formats
        )
        self._folder.write(dict(zip(self._names(source), contents, strict=True)), self._origins[source])

    def _names(self, source: Path) -> list[str]:
        return [f"{self._stems[source]}.{format}" for format in self._formats]
