"""Spoken e-mail and web addresses: "sales at example dot com", "example dot org slash help"."""

import re
from collections.abc import Iterator

from speechseq.text.edits import Edit, make_set
from speechseq.text.numbers import forms
from speechseq.text.numbers.tokens import COMMA, STOP, Tokens

_ENDINGS = make_set("com org edu gov io co uk de fr nl eu ca au nz ch jp cn ru br es se dk fi pl ie za biz")
# "We use dot net" names no site, so these need something else that says it is one.
_WORDY_ENDINGS = make_set("net ai app dev info tv tech")
_ALL_ENDINGS = _ENDINGS | _WORDY_ENDINGS | make_set("me us it in at be no")
_BEFORE_SITES = make_set("visit at to on from is or and try see website site")
_JOINERS = {"dot": ".", "underscore": "_", "dash": "-", "hyphen": "-"}
_MAIL_CUES = make_set(
    "email emails e-mail emailed mail write contact send sent message reach address cc forward"
)
_MAIL_HOSTS = make_set("gmail hotmail outlook yahoo icloud aol protonmail proton fastmail gmx")
_NOT_NAMES = make_set(
    """a an the this that these those my your our their his her its me us you him them it we they he she i
    is are was were be been am at to of on in for from with by and or but so as if not no here there now out
    up online early late big old new many some any every all look looks looking looked work works working
    worked found available more information email mail e-mail address dot slash use using used like it's
    that's"""
)
_AFTER_DOT_COM = make_set("boom bubble bust crash era days companies millionaire millionaires stocks")
_LABEL = re.compile(r"[a-z0-9]+(?:[-._][a-z0-9]+)*")
_WRITTEN = re.compile(r"(?:[a-z0-9][a-z0-9_.-]*@)?(?:[a-z0-9-]+\.)+(?P<ending>[a-z]{2,})(?:/\S*)?")
_SCHEMES = {
    f"{name} colon {slashes}": f"{name.replace(' ', '')}://"
    for name in ("https", "http", "h t t p s", "h t t p")
    for slashes in ("slash slash", "double slash", "forward slash forward slash")
}
_MOST_WORDS_IN_A_NAME = 3


def find_addresses(tokens: Tokens) -> Iterator[Edit]:
    done = 0
    for index in range(len(tokens)):
        if index >= done and (found := _Address(tokens, done).read(index)):
            start, end, text = found
            if end - start > 1 and (edit := tokens.edit(start, end, text)):
                yield edit
            done = end


class _Address:
    """Read outwards from the ending of its domain. Punctuation takes a "dot" for a sentence's start."""

    def __init__(self, tokens: Tokens, first: int) -> None:
        self._tokens, self._first = tokens, first

    def read(self, index: int) -> tuple[int, int, str] | None:
        tokens, said = self._tokens, self._tokens.said[index]
        written = _WRITTEN.fullmatch(said)
        if written and written["ending"] in _ALL_ENDINGS:
            start, host, end, is_sure = index, said, index + 1, True
        elif said == "dot" and (ending := self._read_ending(index)) and (name := self._read_name(index)):
            start, host, end = name[0], f"{name[1]}.{ending[1]}", ending[0]
            is_sure = ending[1] in _ENDINGS
            if tokens.at(end) in _AFTER_DOT_COM:
                return None
        else:
            return None
        while tokens.at(end, STOP) == "dot" and (ending := self._read_ending(end)):
            end, host = ending[0], f"{host}.{ending[1]}"
        start, host = self._extend_left(start, host)
        if mailbox := self._read_mailbox(start, host):
            return mailbox[0], end, mailbox[1]
        start, host = self._add_prefixes(start, host)
        last, path = self._read_path(end)
        is_sure = is_sure or bool(path) or host.startswith(("www.", "http"))
        is_cued = tokens.before(start) in _BEFORE_SITES and host.rpartition(".")[2] in _WORDY_ENDINGS
        return (start, last, host + path) if is_sure or is_cued else None

    def _before(self, index: int, widest_gap: int = COMMA) -> str:
        return self._tokens.before(index, widest_gap) if index > self._first else ""

    def _read_ending(self, dot: int) -> tuple[int, str] | None:
        """It may be spelt out."""
        for length in (3, 2, 1):
            parts = [self._tokens.at(dot + 1 + offset, STOP) for offset in range(length)]
            is_spelt = length == 1 or all(len(part) == 1 for part in parts)
            if is_spelt and (ending := "".join(parts)) in _ALL_ENDINGS:
                return dot + 1 + length, ending
        return None

    def _read_name(self, end: int) -> tuple[int, str] | None:
        """What ends here: a word or spelt letters, then perhaps a number."""
        said, start = self._tokens.said, end
        while (
            word := self._before(start, STOP if start == end else COMMA)
        ) in forms.CARDINALS or word.isdigit():
            start -= 1
        number = _write_number(said[start:end]) if start < end else ""
        last, word = start, self._before(start, STOP if start == end else COMMA)
        while len(self._before(start, STOP if start == end else COMMA)) == 1:
            start -= 1
        if last - start < 2:
            is_name = _LABEL.fullmatch(word) and word not in _NOT_NAMES and word not in _JOINERS
            start = last - 1 if is_name else last
        return (start, "".join(said[start:last]) + number) if start < end and number is not None else None

    def _extend_left(self, start: int, text: str) -> tuple[int, str]:
        while (joiner := _JOINERS.get(self._before(start, STOP))) and (name := self._read_name(start - 1)):
            start, text = name[0], name[1] + joiner + text
        return start, text

    def _find_opener(self, start: int, *openers: str) -> int | None:
        """Where a name of several words begins, as "harper valley" does after "at" or "www dot"."""
        for first in range(start, start - _MOST_WORDS_IN_A_NAME, -1):
            if (word := self._before(first)) in openers:
                return first
            if word in _NOT_NAMES or not word.isalpha():
                break
        return None

    def _read_mailbox(self, start: int, host: str) -> tuple[int, str] | None:
        """ "Find us at example dot com" has none."""
        first = self._find_opener(start, "at")
        if (
            first is None
            or "@" in host
            or host.startswith("www.")
            or not (name := self._read_name(first - 1))
        ):
            return None
        host = "".join(self._tokens.said[first:start]) + host
        begin, mailbox = self._extend_left(*name)
        has_cue = self._tokens.nearby(begin) & _MAIL_CUES or host.partition(".")[0] in _MAIL_HOSTS
        is_role = mailbox in ("info", "sales", "support", "admin", "hello", "contact", "help")
        return (begin, f"{mailbox}@{host}") if has_cue or is_role or first - begin > 2 else None

    def _add_prefixes(self, start: int, host: str) -> tuple[int, str]:
        said = self._tokens.said
        first = self._find_opener(start, "dot")
        if first and (name := self._read_name(first - 1)) and name[1] == "www":
            start, host = name[0], f"www.{''.join(said[first:start])}{host}"
        for phrase, scheme in _SCHEMES.items():
            begin = start - len(phrase.split())
            if [self._before(at + 1) for at in range(max(begin, 0), start)] == phrase.split():
                return begin, scheme + host
        return start, host

    def _read_path(self, end: int) -> tuple[int, str]:
        tokens, path = self._tokens, ""
        while True:
            at = end + (tokens.at(end, STOP) == "forward")
            sign = "/" if tokens.at(at, STOP) == "slash" else _JOINERS.get(tokens.at(end)) if path else None
            last = at + 1
            while tokens.at(last) in forms.CARDINALS:
                last += 1
            part = _write_number(tokens.said[at + 1 : last]) if last > at + 1 else tokens.at(last, COMMA)
            if not (sign and part and _LABEL.fullmatch(part)):
                return end, path
            end, path = max(last, at + 2), path + sign + part


def _write_number(said: forms.Said) -> str | None:
    if all(word.isdigit() for word in said):
        return "".join(said)
    if pair := forms.pair(said):
        return f"{pair[0]}{pair[1]:02}"
    value = forms.cardinal(said)
    return forms.digit_string(said) or (None if value is None else str(value))
