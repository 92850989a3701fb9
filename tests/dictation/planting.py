"""Dictations of planted words, with no model."""

import numpy as np

from speechseq.dictation.composer import Composer
from speechseq.dictation.desktop.keyboard import Keyboard
from speechseq.dictation.replacements import Replacements
from speechseq.dictation.typesetting import Typesetter
from speechseq.dictation.windows import HeardWord
from speechseq.models.whisper.punctuation import Marked
from speechseq.pipeline.drafts import Draft, EnglishRule
from speechseq.text.fillers import without_fillers
from speechseq.text.numbers import with_digits


class PausePunctuator:
    """Ends a sentence wherever the vote is for it."""

    def punctuate(self, passage):
        ends = [vote > 0 for vote in passage.votes[:-1]] + [not passage.goes_on]
        return [
            Marked(w + "." * (end and w[-1].isalnum()), 0) for w, end in zip(passage.words, ends, strict=True)
        ]


def heard(said):
    """ "|" is a pause of 2 s."""
    words, time, pause = [], 0.0, 0.0
    for text in said.split():
        if text == "|":
            time, pause = time + 2, 2.0
        else:
            words.append(
                HeardWord(Draft(text, time, time := time + 0.3, 1.0), np.zeros(1, np.float32), pause)
            )
            pause = 0.0
    return words


def composer(replacements=None):
    rules = [EnglishRule(with_digits), EnglishRule(without_fillers)]
    return Composer(Typesetter(Replacements(replacements or {}), rules), PausePunctuator())


def compose(said, replacements=None):
    (writer := composer(replacements)).add(heard(said))
    return writer.write(is_at_pause=True, is_over=True)


class Desk(Keyboard):
    """Windows as strings."""

    def __init__(self):
        self.windows, self.focus, self.has_modifier, self.enters = {"a": "", "b": ""}, "a", False, 0

    def type(self, text):
        assert text.isprintable() and not self.has_modifier
        self.windows[self.focus] += text

    def press_enter(self):
        self.windows[self.focus] += "\n"
        self.enters += 1

    def erase(self, count):
        self.windows[self.focus] = self.windows[self.focus][:-count]

    def paste(self):
        raise NotImplementedError

    def find_focus(self):
        return self.focus

    def is_modifier_down(self):
        return self.has_modifier
