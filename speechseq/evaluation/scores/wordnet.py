"""WordNet for METEOR's synonyms, where it is installed. Nothing is downloaded."""

import io
import os
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import nltk  # type: ignore[import-untyped]
from nltk.corpus.reader.wordnet import WordNetCorpusReader  # type: ignore[import-untyped]

from speechseq.errors import SpeechseqError, cause_of

_DEBIAN_FOLDER = "/usr/share/wordnet"
_LEXICOGRAPHER_FILES = 45


class _Database(WordNetCorpusReader):  # type: ignore[misc]
    """Debian leaves out two files that nltk reads at the start, and that synonyms do not need."""

    def open(self, file: str) -> Any:
        if file == "lexnames":
            return io.StringIO("".join(f"{index} unnamed 0\n" for index in range(_LEXICOGRAPHER_FILES)))
        return super().open(file)

    def map_wn(self, version: str = "wordnet") -> None:
        return None


def installed_wordnet() -> WordNetCorpusReader | None:
    """From WordNet's own variable WNSEARCHDIR, or else Debian's package."""
    folder = Path(os.environ.get("WNSEARCHDIR") or _DEBIAN_FOLDER)
    return _opened(str(folder.resolve())) if (folder / "data.noun").is_file() else None


@cache
def _opened(folder: str) -> WordNetCorpusReader:
    nltk.data.path.append(folder)  # nltk reads corpora only from the folders listed there
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The multilingual functions")
        try:
            return _Database(folder, None)
        except OSError as error:
            raise SpeechseqError(f"WordNet in {folder} cannot be read: {cause_of(error)}") from error
