"""What a dictation consists of: words and spoken marks, in the order in which they were said."""

from dataclasses import dataclass

from speechseq.dictation.marks import Mark
from speechseq.pipeline.drafts import Draft


@dataclass
class SpokenItem:
    word: Draft  # of a mark, the first of its name
    pause: float  # seconds before it
    mark: Mark | None = None
    said: str = ""  # what the tagger reads, if not the word
    added: str | None = None  # the mark that was not spoken: "" for none, and None until that is decided
