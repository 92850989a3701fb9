"""The one table of titles and abbreviations: how each is written, and how it is said."""

import re

# A name follows these.
TITLES = {
    "Mr.": "mister",
    "Mrs.": "missus",
    "Ms.": "miz",
    "Dr.": "doctor",
    "Prof.": "professor",
    "St.": "saint",
}
# No sentence ends with these either.
CONNECTIVES = {"e.g.": "e g", "i.e.": "i e", "vs.": "versus", "approx.": "approximately"}
ABBREVIATIONS = {
    **TITLES,
    **CONNECTIVES,
    "a.m.": "a m",
    "p.m.": "p m",
    "U.S.": "u s",
    "etc.": "et cetera",
    "Inc.": "inc",
    "Ltd.": "limited",
    "Corp.": "corp",
    "Jr.": "junior",
    "Sr.": "senior",
    "Mt.": "mount",
    "Capt.": "captain",
    "Lt.": "lieutenant",
    "Sgt.": "sergeant",
}
# Those that stand for what was said in full. Of single words, only a title does.
SHORTENED = {written: said for written, said in ABBREVIATIONS.items() if written in TITLES or " " in said}
WRITTEN = {written.lower(): written for written in ABBREVIATIONS}
_INITIALS = re.compile(r"(?!I\.$)(?:[^\W\d_]\.)+")


def is_abbreviation(word: str) -> bool:
    """With its dot, which need not end a sentence."""
    return word.lower() in WRITTEN or (word.isupper() and bool(_INITIALS.fullmatch(word)))
