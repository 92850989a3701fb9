"""Words and marks as text: spaces, capitals, quotes, lines, and the rules for numbers and names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from speechseq.dictation.items import SpokenItem
from speechseq.dictation.marks import BREAKS, PUNCTUATION, Mark
from speechseq.dictation.replacements import Replacements
from speechseq.languages import spaced
from speechseq.pipeline.drafts import Draft, EnglishRule
from speechseq.text.edits import list_cores, make_set, split_marks
from speechseq.text.prose import ends_sentence, on_one_line

_SHORT_LINE_WORDS = 3
_GREETINGS = make_set("dear hi hello hey")
_FAREWELLS = make_set("regards sincerely faithfully wishes cheers yours best")


@dataclass(frozen=True)
class Typesetter:
    replacements: Replacements
    rules: Sequence[EnglishRule]
    is_plain: bool = False

    def write(self, items: Sequence[SpokenItem], before: str) -> str:
        """Items that begin a sentence, as they go on from the text `before`."""
        tokens, text = self._attach_marks(items, before), before
        begins_sentence, is_quote_open = True, False
        for is_mark, group in groupby(tokens, lambda token: isinstance(token, Mark)):
            run = list(group)
            if not is_mark:
                words = self._rewrite([word for word in run if isinstance(word, Draft)], begins_sentence)
                text = text + words if is_quote_open else _join(text, words)
                begins_sentence, is_quote_open = ends_sentence(words), False
            for mark in (token for token in run if isinstance(token, Mark)):
                if is_quote_open := mark is Mark.OPEN_QUOTE:
                    text = _join(text, '"')
                else:
                    text += '"' if mark is Mark.CLOSE_QUOTE else mark.value
                    begins_sentence = mark in BREAKS or ends_sentence(text[-4:])
        return text[len(before) :]

    def _attach_marks(self, items: Sequence[SpokenItem], before: str) -> list[Draft | Mark]:
        """A spoken mark takes the place of one that was added."""
        tokens: list[Draft | Mark] = []
        line, is_whole_line = list[Draft](), not before or before.endswith("\n")
        follows_line = before.endswith("\n") and (
            not before.endswith("\n\n") or before.lower().rstrip(",\n").endswith(tuple(_FAREWELLS))
        )
        for at, item in enumerate(items):
            if item.mark in BREAKS:
                follows_line = item.mark is Mark.LINE or bool(_FAREWELLS & {*list_cores(line[-1:])})
                line, is_whole_line = [], True
            if item.mark:
                if item.mark not in PUNCTUATION or at == 0 or items[at - 1].mark:
                    tokens.append(item.mark)
                continue
            line.append(item.word)
            following = [other.mark for other in items[at + 1 : at + 3]]
            text, added = on_one_line(item.word.word), item.added or ""
            if following[1:] and following[0] is Mark.CLOSE_QUOTE:
                following = following[1:]
                text, added = (_strip(text), "") if following[0] in PUNCTUATION else (text, added)
            elif following and (mark := following[0]) and mark in PUNCTUATION:
                text, added = _strip(text), mark.value
            if added == "." == item.added and is_whole_line and not PUNCTUATION & {*following[:1]}:
                added = _end_line(list_cores(line), following[:1], follows_line)
            tokens.append(replace(item.word, word=text + added))
        return tokens

    def _rewrite(self, words: list[Draft], begins_sentence: bool) -> str:
        if not self.is_plain:
            starts = [begins_sentence, *(_is_full_stop(a.word, b.word) for a, b in pairwise(words))]
            words = [_capitalise(w) if start else w for w, start in zip(words, starts, strict=False)]
        words = list(self.replacements.apply(words, begins_sentence and not self.is_plain))
        for rule in self.rules:
            words = rule.process(words)
        return spaced(word.word for word in words)


def _end_line(said: list[str], following: list[Mark | None], follows_line: bool) -> str:
    """In place of a full stop. Greetings, farewells, signatures and entries in a list are no sentences."""
    if len(said) > _SHORT_LINE_WORDS + (said[0] == "dear") or (following and following[0] not in BREAKS):
        return "."
    if following and (said[0] in _GREETINGS or said[-1] in _FAREWELLS):
        return ","
    return "" if following == [Mark.LINE] or follows_line else "."


def _is_full_stop(word: str, following: str) -> bool:
    return ends_sentence(word, following) and "." not in split_marks(word).core  # not "U.S."


def _strip(text: str) -> str:
    """Of the marks that a model wrote by itself."""
    return text.rstrip(".,?!;:")


def _capitalise(word: Draft) -> Draft:
    return word if word.verbatim else replace(word, word=word.word[:1].upper() + word.word[1:])


def _join(text: str, more: str) -> str:
    if not (text and more) or text.endswith("\n"):
        return text + more
    return text[:-2] + spaced((text[-2:], more))
