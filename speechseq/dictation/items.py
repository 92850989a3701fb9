"""What a dictation consists of: words and spoken marks, in the order in which they were said."""

from dataclasses import dataclass

from speechseq.arrays import Floats
from speechseq.dictation.marks import Mark
from speechseq.pipeline.drafts import Draft


@dataclass
class SpokenItem:
    word: Draft  # of a mark, the first of its name
    pause: float  # seconds before it
    mark: Mark | None = None
    samples: Floats | None = None  # while the punctuator may need them
    added: str | None = None  # the mark that was not spoken: "" for none, and None until that is decided
    is_cased: bool = False
    is_name_of_mark: bool = False  # but meant as a word, so Whisper must not make "question Mark" of it
