"""Spoken e-mail and web addresses: "sales at example dot com", "example dot org slash help".

Each is read outwards from the ending of its domain. If it could begin in two places, all of it stays words.
"""

import re
from collections.abc import Iterator

from speechseq.text.edits import Edit, make_set
from speechseq.text.numbers import cues, forms
from speechseq.text.numbers.tokens import COMMA, JOINED, STOP, Tokens

_SIGNS = {"dot": ".", "underscore": "_", "dash": "-", "hyphen": "-"}
_ENDINGS = make_set("com org edu gov io co uk de fr nl eu ca au nz ch jp cn ru br es se dk fi pl ie za biz")
# "We use dot net" names no site, so these need something else that says it is one.
_WORDY_ENDINGS = make_set("net ai app dev info tv tech")
_ALL_ENDINGS = _ENDINGS | _WORDY_ENDINGS | make_set("me us it in at be no")
_BEFORE_SITES = make_set("visit at to on from is or and try see website site")
_MAIL_CUES = make_set(
    "email emails e-mail emailed mail write contact send sent message reach address cc forward"
)
# A mailbox follows one of these. After the first kind, all the words up to "at" belong to it.
_FIRMLY_BEFORE_MAILBOXES = make_set("is it's that's at address")
_BEFORE_MAILBOXES = _FIRMLY_BEFORE_MAILBOXES | make_set("to or and from on email e-mail mail contact cc")
_BEFORE_NOUNS = cues.DETERMINERS | make_set("for of with about get free")
_MAIL_HOSTS = make_set("gmail hotmail outlook yahoo icloud aol protonmail proton fastmail gmx")
_ROLES = make_set("info sales support admin hello contact help billing marketing")
_NOT_NAMES = (cues.LINKING_WORDS | _BEFORE_SITES | _BEFORE_MAILBOXES | {*_SIGNS, "slash"}) | make_set(
    """out up down online early late big old new many some any every all look looks work works found available
    more information use like love check open go read search browse type download enter about via
    through then today yesterday send sent write reach"""
)
_AFTER_DOT_COM = make_set("boom bubble bust crash era days companies millionaire millionaires stocks")
_LABEL = re.compile(r"[a-z0-9]+(?:[-._][a-z0-9]+)*")
_VERB = re.compile(r"[a-z]{3,}(?:ed|ing)")
_WRITTEN = re.compile(r"(?:[a-z0-9][a-z0-9_.-]*@)?(?:[a-z0-9-]+\.)+(?P<ending>[a-z]{2,})(?:/\S*)?")
_SCHEME = re.compile(r"(?:^| )(h ?t ?t ?p ?s?) colon (?:double|(?:forward )?slash) (?:forward )?slash$")
_WWW = re.compile(r"\bw ?w ?w dot(?: (?!dot)\w+){1,4}$")
_LONGEST_NAME = 40  # tokens


def find_addresses(tokens: Tokens) -> Iterator[Edit]:
    """One that stays in words has no text. It is given so that no number is picked out of it."""
    done = 0
    for index in range(len(tokens)):
        if index >= done and (found := _Address(tokens, done).read(index)):
            start, done, text = found
            if done - start > 1 and (edit := tokens.edit(start, done, text)):
                yield edit


class _Address:
    """A model that writes marks may take a "dot" for a sentence's start."""

    def __init__(self, tokens: Tokens, first: int) -> None:
        self._tokens, self._first = tokens, first

    def read(self, index: int) -> tuple[int, int, str] | None:
        tokens, said = self._tokens, self._tokens.said[index]
        if (written := _WRITTEN.fullmatch(said)) and written["ending"] in _ALL_ENDINGS:
            host, end, is_sure = said, index + 1, True
            start = self._find_start(index) if self._before(index, STOP) in _SIGNS else index
        elif said == "dot" and (ending := self._read_ending(index)) and self._find_start(index) < index:
            host, end, is_sure = f".{ending[1]}", ending[0], ending[1] in _ENDINGS
            start = self._find_start(index)
        else:
            return None
        while tokens.at(end, STOP) == "dot" and (ending := self._read_ending(end)):
            end, host = ending[0], f"{host}.{ending[1]}"
        if tokens.at(end) in _AFTER_DOT_COM:
            return None
        if www := _WWW.search(" ".join(tokens.said[max(index - 8, self._first) : index])):
            start = min(start, index - len(www[0].split()))
        name, most_words = self._join(start, index)
        host = name + host
        prefix = (
            self._before(start) if self._before(start) in cues.DETERMINERS else ""
        )  # "at my bank dot com"
        at = start - 1 - bool(prefix)
        may_be_mail = self._before(at + 1) == "at" and "@" not in host and not host.startswith("www.")
        if may_be_mail and (mailbox := self._read_mailbox(at, host)):
            return mailbox[0], end, mailbox[1] and f"{mailbox[1]}@{prefix}{host}"
        if scheme := _SCHEME.search(" ".join(tokens.said[max(start - 10, self._first) : start])):
            start, host = start - len(scheme[0].split()), f"{scheme[1].replace(' ', '')}://{host}"
        last, path = self._read_path(end)
        is_marked = host.startswith(("www.", "http"))
        is_cued = tokens.before(start) in _BEFORE_SITES and host.rpartition(".")[2] in _WORDY_ENDINGS
        if not (is_sure or path or is_marked or is_cued):
            return None
        # "I searched amazon dot com" and "best buy dot com" sound alike.
        return start, last, host + path if most_words <= 1 or is_marked else ""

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

    def _is_name(self, index: int) -> bool:
        """Whether the token can be in a name. Common words can beside a sign, and "a" among other letters."""
        said = self._tokens.said[index] if index >= self._first else ""
        before, following = self._before(index), self._tokens.at(index + 1, COMMA)
        if said not in _NOT_NAMES or (said in _ROLES and following == "at"):
            return bool(_LABEL.fullmatch(said))
        is_signed = before in _SIGNS or (following in _SIGNS and not self._read_ending(index + 1))
        is_spelt = len(said) == 1 and 1 in (len(before), len(following))
        return is_spelt or (is_signed and said not in ("at", "the", *_SIGNS))

    def _find_start(self, end: int) -> int:
        """Of the longest name that can end here. It crosses a gap only at a sign or between letters."""
        said, start = self._tokens.said, end
        while end - start < _LONGEST_NAME and (word := self._before(start, STOP)):
            is_signed = start == end or word in _SIGNS or said[start] in _SIGNS
            is_spelt = all(len(one) == 1 or one in forms.DIGITS for one in (word, said[start]))
            if not (is_signed or is_spelt or self._tokens.gap(start) == JOINED):
                break
            if not self._is_name(start - 1 - (word in _SIGNS)) or (_VERB.fullmatch(word) and not is_signed):
                break
            start -= 1
        return start

    def _join(self, start: int, end: int) -> tuple[str, int]:
        """The name, and how many whole words its first part has. Each could be where it begins."""
        said, parts, at = self._tokens.said[start:end], list[str](), 0
        while at < len(said):
            last = at
            while last < len(said) and (said[last] in forms.CARDINALS or said[last] in forms.REPEATS):
                last += 1
            number = said[at] != "o" and last > at and forms.label(said[at:last])
            parts.append(number or _SIGNS.get(said[at], said[at]))
            at = last if number else at + 1
        first = parts[: next((at for at, part in enumerate(parts) if part in _SIGNS.values()), None)]
        words = sum(len(part) > 1 and part.isalpha() for part in first)
        return "".join(parts), words + (words > 0 and first[0].isdecimal())

    def _read_mailbox(self, at: int, host: str) -> tuple[int, str] | None:
        """None where "at" is a preposition, as in "an account at", and no text where it may be either."""
        start = self._find_start(at)
        (name, words), opener = self._join(start, at), self._before(start, JOINED)
        has_cue = bool(self._tokens.nearby(start, after=0) & _MAIL_CUES)
        is_spelt = at - start > 1 and len(self._tokens.said[start]) == 1
        is_named = is_spelt or name in _ROLES or 0 < self._first == start - 1  # or it follows an address
        is_cued = has_cue or host.partition(".")[0] in _MAIL_HOSTS
        is_likely = is_named or is_cued or (words and not name.isalpha())
        is_signed, is_placed = bool(name) and not name.isalnum(), not opener or opener in _BEFORE_MAILBOXES
        if not (is_signed or (name and is_placed and is_likely)):
            return None
        # Not "is hosted at", "sign up for email alerts at" or "mail and news at".
        is_noun = self._before(start - 1) in _BEFORE_NOUNS if "mail" in opener else opener in ("and", "or")
        is_led = (has_cue or opener in ("", "it's", "that's")) and not (_VERB.fullmatch(name) or is_noun)
        is_sure = is_signed or is_named or is_led or (is_cued and not name.isalpha())
        is_one = words <= 1 or (has_cue and (not opener or opener in _FIRMLY_BEFORE_MAILBOXES))
        return start, name if is_sure and is_one else ""

    def _read_path(self, end: int) -> tuple[int, str]:
        tokens, path = self._tokens, ""
        while True:
            at = end + (tokens.at(end, STOP) == "forward")
            sign = "/" if tokens.at(at, STOP) == "slash" else _SIGNS.get(tokens.at(end)) if path else None
            last = at + 2
            while _is_spelt(tokens.at(last - 1, COMMA)) and _is_spelt(tokens.at(last)):
                last += 1
            # Whatever lies between two slashes is one name: "slash open a i slash".
            closing = (stop for stop in range(last, at + 6) if tokens.at(stop) == "slash")
            stop = next(closing, last)
            if sign == "/" and all(
                self._is_name(inner) or len(tokens.said[inner]) == 1 for inner in range(last, stop)
            ):
                last = stop
            if not (sign and _LABEL.fullmatch(tokens.at(at + 1, COMMA))):
                return end, path
            end, path = last, path + sign + self._join(at + 1, last)[0]


def _is_spelt(said: str) -> bool:
    return (len(said) == 1 and said not in "ai") or said in forms.CARDINALS
