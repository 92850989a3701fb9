"""Words and marks as text: spaces, capitals, quotes, lines, and the rules for numbers and names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from speechseq.dictation.items import SpokenItem
from speechseq.dictation.marks import BREAKS, CLOSING, OPENING, PUNCTUATION, Mark
from speechseq.dictation.replacements import Replacements
from speechseq.languages import spaced
from speechseq.pipeline.drafts import Draft, Stage
from speechseq.text.edits import list_cores, make_set, split_marks
from speechseq.text.prose import begin_sentence, ends_sentence, on_one_line, with_mark

_SHORT_LINE_WORDS = 3
_GREETINGS = make_set("dear hi hello hey")
_FAREWELLS = make_set("regards sincerely faithfully wishes cheers yours best")


@dataclass(frozen=True)
class Typesetter:
    replacements: Replacements
    rules: Sequence[Stage]
    is_plain: bool = False

    def write(self, items: Sequence[SpokenItem], before: str, begins_sentence: bool) -> str:
        """Up to a sentence, as it goes on from the text `before`."""
        tokens, text, is_glued = self._attach_marks(items, before, begins_sentence), before, False
        for is_mark, group in groupby(tokens, lambda token: isinstance(token, Mark)):
            run = list(group)
            if not is_mark:
                words = self._rewrite([word for word in run if isinstance(word, Draft)], begins_sentence)
                text = text + words if is_glued else _join(text, words)
                begins_sentence, is_glued = ends_sentence(words), False
            for mark in (token for token in run if isinstance(token, Mark)):
                if mark in OPENING:
                    text = text + mark.sign if is_glued else _join(text, mark.sign)
                else:
                    begins_line = mark in (Mark.BULLET, Mark.DASH) and text[-1:] in ("", "\n")
                    text += mark.sign.lstrip() if begins_line else mark.sign
                    begins_sentence = mark in BREAKS or ends_sentence(text[-4:])
                is_glued = mark in OPENING or mark is Mark.HYPHEN
        return text[len(before) :]

    def _attach_marks(
        self, items: Sequence[SpokenItem], before: str, begins_sentence: bool
    ) -> list[Draft | Mark]:
        """A spoken mark replaces an added one. That stands inside a quote, and outside a bracket."""
        tokens: list[Draft | Mark] = []
        line, outside = list[Draft](), ""
        is_whole_line = before[-1:] in ("", "\n", "•") and (begins_sentence or bool(before))
        follows_line = before.endswith(("\n", "•")) and (
            not before.endswith("\n\n") or before.lower().rstrip(",\n").endswith(tuple(_FAREWELLS))
        )
        for at, item in enumerate(items):
            if item.mark in BREAKS:
                follows_line = item.mark is not Mark.PARAGRAPH or bool(_FAREWELLS & {*list_cores(line[-1:])})
                line, is_whole_line = [], True
            if item.mark:
                if item.mark not in PUNCTUATION or at == 0 or items[at - 1].mark:
                    tokens += [item.mark, *map(Mark, outside)]
                outside = ""
                continue
            line.append(item.word)
            following = [other.mark for other in items[at + 1 : at + 3]]
            text, added = on_one_line(item.word.word), item.added or ""
            closing = following.pop(0) if following and following[0] in CLOSING else None
            if following and (mark := following[0]) and mark in PUNCTUATION:
                text, added = _strip(text), "" if closing else mark.value
            elif is_whole_line and added in (".", "?") and self.replacements.has(line):
                added = ""
            elif is_whole_line and added == ".":
                added = _end_line(list_cores(line), following[:1], follows_line)
            if closing and closing is not Mark.CLOSE_QUOTE:
                added, outside = "", added
            tokens.append(replace(item.word, word=with_mark(text, added)))
        return tokens

    def _rewrite(self, words: list[Draft], begins_sentence: bool) -> str:
        if not self.is_plain:
            starts = [begins_sentence, *(_is_full_stop(a.word, b.word) for a, b in pairwise(words))]
            words = [_capitalise(w) if start else w for w, start in zip(words, starts, strict=False)]
        words = list(self.replacements.apply(words))
        for rule in self.rules:
            words = rule.process(words)
        return spaced(word.word for word in words)


def _end_line(said: list[str], following: list[Mark | None], follows_line: bool) -> str:
    """In place of a full stop. Greetings, farewells, signatures and entries in a list are no sentences."""
    if len(said) > _SHORT_LINE_WORDS + (said[0] == "dear") or (following and following[0] not in BREAKS):
        return "."
    if following and (said[0] in _GREETINGS or said[-1] in _FAREWELLS):
        return ","
    return "" if following in ([Mark.LINE], [Mark.BULLET]) or follows_line else "."


def _is_full_stop(word: str, following: str) -> bool:
    return ends_sentence(word, following) and "." not in split_marks(word).core  # not "U.S."


def _strip(text: str) -> str:
    """Of the marks that a model wrote by itself."""
    return text.rstrip(".,?!;:")


def _capitalise(word: Draft) -> Draft:
    return word if word.verbatim else replace(word, word=begin_sentence(word.word))


def _join(text: str, more: str) -> str:
    if not (text and more) or text.endswith("\n"):
        return text + more
    return text[:-2] + spaced((text[-2:], more))
