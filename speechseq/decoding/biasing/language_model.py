"""A word n-gram model, read by KenLM."""

import contextlib
import gzip
import itertools
import math
import os
import re
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from speechseq.errors import ModelError, cause_of
from speechseq.extras import require

Context = Any  # KenLM's state: the last few words

# A model's <unk> stands for all unknown words together, so each also pays for its spelling.
_UNKNOWN_LETTER = -1.0
# In powers of ten. KenLM gives -100 where the file has no <unk>, which would forbid every name.
_LEAST_UNKNOWN = -7.0
_MOST_NOTES = 1000


class LanguageModel:
    """It holds no state of any search, so threads and streams share one."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._new_context = _kenlm().State
        self._model = _load(Path(path).expanduser())
        self.start: Context = self._new_context()
        self._model.BeginSentenceWrite(self.start)

    def score(self, context: Context, word: str, expected: bool = False) -> tuple[float, Context]:
        """The natural log-probability of a lower-case word. An `expected` one is spelt for free."""
        model, after = self._model, self._new_context()
        for spelling in (word, word.upper(), word.capitalize()):
            if spelling in model:
                return model.BaseScore(context, spelling, after) * math.log(10), after
        log_prob = max(model.BaseScore(context, word, after), _LEAST_UNKNOWN) * math.log(10)
        return log_prob + (0 if expected else _UNKNOWN_LETTER * len(word)), after


def _kenlm() -> Any:
    require("lm", "a language model")
    import kenlm  # type: ignore[import-not-found, unused-ignore]

    return kenlm


def _load(path: Path) -> Any:
    kenlm = _kenlm()
    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    with contextlib.suppress(OSError, UnicodeError):
        return kenlm.Model(os.fspath(path), config)
    # KenLM takes only the strict form. Other tools compress it, put notes first, or use spaces for tabs.
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            strict = Path(folder) / "model.arpa"
            with (
                opener(path, "rt", encoding="utf-8-sig") as given,
                strict.open("w", encoding="utf-8") as copy,
            ):
                copy.writelines(_strict_lines(given))
            return kenlm.Model(os.fspath(strict), config)
    except (OSError, ValueError, EOFError, zlib.error) as error:
        # KenLM's own message is the cause, and its first line is a place in the C++ source.
        cause = str(error.__cause__).splitlines()[-1] if error.__cause__ else cause_of(error)
        cause = re.sub(r"( at byte \d+)? Byte: \d+$", "", cause)
        raise ModelError(f"{path} cannot be read as an ARPA language model: {cause[:200]}") from error


def _strict_lines(lines: Iterator[str]) -> Iterator[str]:
    if not any(line.strip() == "\\data\\" for line in itertools.islice(lines, _MOST_NOTES)):
        raise ValueError("it has no line \\data\\ near its start")
    yield "\\data\\\n"
    order = 0
    for line in map(str.strip, lines):
        if heading := re.fullmatch(r"\\(\d+)-grams:", line):
            order = int(heading[1])
            yield f"\n{line}\n"
        elif order and len(fields := line.split()) > order:
            yield "\t".join([fields[0], " ".join(fields[1 : order + 1]), *fields[order + 1 :]]) + "\n"
        elif line:
            yield f"{line}\n"


_in_use = WeakValueDictionary[tuple[Path, int], LanguageModel]()


def open_language_model(path: str | os.PathLike[str]) -> LanguageModel:
    """A file is read once for as long as anything uses it, and again if it has changed."""
    file = Path(path).expanduser().absolute()
    key = file, file.stat().st_mtime_ns if file.exists() else 0
    return _in_use.get(key) or _in_use.setdefault(key, LanguageModel(path))
