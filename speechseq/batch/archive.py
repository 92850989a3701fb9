"""A folder of transcripts, each written whole or not at all."""

from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from speechseq.batch.ledger import Origin
from speechseq.batch.naming import output_names
from speechseq.batch.outputs import OutputFolder
from speechseq.defaults import OutputFormat
from speechseq.formats.cues import Layout
from speechseq.formats.writers import written
from speechseq.transcript import Transcript


class Archive:
    """With a `recipe`, what is finished is recorded, so that another run can skip it.

    `texts` are the user's own that go into the results.
    """

    def __init__(
        self,
        folder: Path,
        sources: Sequence[Path],
        formats: Sequence[OutputFormat],
        layout: Layout,
        recipe: str | None = None,
        force: bool = False,
        texts: Sequence[str] = (),
    ) -> None:
        self._folder, self._formats, self._layout = OutputFolder(folder, force, recipe), formats, layout
        self._origins = {source: Origin([source], texts) for source in sources}
        kept = self._folder.ledger.recall_stems(self._origins)
        if len(sources) == 1:  # it gets the usual name again once its results are gone
            kept = {source: stem for source, stem in kept.items() if _has_results(folder, stem)}
        self._stems = output_names(sources, kept)

    def targets(self, source: Path) -> list[Path]:
        return [self._folder.path / name for name in self._names(source)]

    def is_finished(self, source: Path) -> bool:
        return self._folder.ledger.is_finished(self._origins[source], self._names(source))

    def write(self, source: Path, transcript: Transcript) -> None:
        contents = (
            written(transcript, format, self._layout, self._stems[source]) for format in self._formats
        )
        files = dict(zip(self._names(source), contents, strict=True))
        self._folder.write(files, self._origins[source], is_named=True)

    def _names(self, source: Path) -> list[str]:
        return [f"{self._stems[source]}.{format}" for format in self._formats]


def _has_results(folder: Path, stem: str) -> bool:
    return any((folder / f"{stem}.{format}").exists() for format in get_args(OutputFormat))
