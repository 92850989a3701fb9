"""Whether a mark's name is taken for the mark or for a word, in text that the tagger never learnt from."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from random import Random

from export.tagger.prose import Pauses, Token, read_prose
from export.tagger.spoken_marks import dictate as dictate_text
from export.testbed.corpus import clips
from export.testbed.dictations import dictate
from speechseq.dictation.composer import Composer
from speechseq.dictation.dictation import Dictator
from speechseq.dictation.items import SpokenItem
from speechseq.dictation.replacements import Replacements
from speechseq.dictation.typesetting import Typesetter
from speechseq.models.tagger.model import load_tagger
from speechseq.pipeline.drafts import Draft

_NAME = re.compile(
    r"\b(period|colon|comma|dash|full stop|question mark|new line|bullet point)\b", re.IGNORECASE
)
_SENTENCES = 400
_WORD_S = 0.25


def compose(tokens: Sequence[Token]) -> str:
    pauses_s = [0.0, *(token.pause_s or 0.0 for token in tokens[:-1])]
    ends = accumulate(pause + _WORD_S for pause in pauses_s)
    composer = Composer(Typesetter(Replacements({}), [], is_plain=True), load_tagger(), False)
    for token, pause, end in zip(tokens, pauses_s, ends, strict=True):
        composer.add([SpokenItem(Draft(token.word.lower(), end - _WORD_S, end, 1.0), pause)])
    return composer.write(is_at_pause=True, is_over=True)


def count_names(text: str) -> int:
    return len(_NAME.findall(text))


def say(tokens: Sequence[Token]) -> str:
    return " ".join(token.word for token in tokens)


def split_sentences(tokens: list[Token]) -> Iterator[list[Token]]:
    ends = [at for at, token in enumerate(tokens, 1) if token.ends_sentence]
    return (tokens[start:end] for start, end in pairwise([0, *ends]))


def measure_text() -> None:
    """Each sentence is a dictation of its own, with simulated pauses."""
    prose, chance = list(read_prose(held_out=True)), Random(0)
    pauses = Pauses(prose)
    sentences = [sentence for tokens, _ in prose for sentence in split_sentences(tokens)]
    with_names = [pauses.simulate(one, chance) for one in sentences if count_names(say(one))]
    kept, total = (sum(map(count_names, map(write, with_names))) for write in (compose, say))
    print(f"held-out prose: {kept} of {total} names that are words stay words")
    edited = [sentence for tokens, style in prose if not style for sentence in split_sentences(tokens)]
    chosen = chance.sample([one for one in edited if not count_names(say(one))], _SENTENCES)
    dictated = [dictate_text(pauses.simulate(one, chance), chance) for one in chosen]
    dictated = [one for one in dictated if not re.search("scratch that|delete last", say(one))]
    left, total = (sum(map(count_names, map(write, dictated))) for write in (compose, say))
    print(f"held-out prose: {total - left} of {total} spoken marks are obeyed")


def measure_speech(dictator: Dictator) -> None:
    """Every clip of read speech that has such a word."""
    folders = ("clean", "other", "commonvoice", "train", "train-more")
    chosen = [clip for folder in folders for clip in clips(f"speech/{folder}") if count_names(clip.text)]
    outputs = {clip: dictate(dictator, clip.samples()) for clip in chosen}
    kept, total = sum(map(count_names, outputs.values())), sum(count_names(clip.text) for clip in chosen)
    print(f"real speech: {kept} of {total} names that are words stay words")
    for clip, text in outputs.items():
        if count_names(text) < count_names(clip.text):
            print(f"  {text!r} for {clip.text!r}")
