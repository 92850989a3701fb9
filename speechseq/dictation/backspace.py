"""How much one Backspace erases.

Windows agree only on characters of one code point. A joined emoji takes one press in GTK and Chromium, and
one for each code point in Qt 5 and Tk. A letter and its combining mark take two in Chromium, and one in bash.
"""

# The most that one press erases: a grapheme cluster, and in bash whatever has no width after it.
_CLUSTER = r"\X[\p{Cf}\p{M}]*"
_SCRATCH_REACH_CHARACTERS = 200  # a long sentence


def count_presses(text: str) -> int:
    """So many erase no more than the text, in any window."""
    return len(_split(f"a{text}")) - 1  # a mark at the start would take the letter before it along


def find_cluster_start(text: str, at: int) -> int:
    start = 0
    for cluster in _split(text):
        if start + len(cluster) > at:
            break
        start += len(cluster)
    return start


def find_certain_end(text: str, typed: int) -> int:
    """How much of a growing text to type, so that "scratch that" meets nothing on which windows differ."""
    end = len(text)
    if not text[typed:].isascii():
        at = 0
        for cluster in _split(text):
            if len(cluster) > 1 and at >= max(typed, end - _SCRATCH_REACH_CHARACTERS):
                return at
            at += len(cluster)
    return end


def _split(text: str) -> list[str]:
    import regex

    return regex.findall(_CLUSTER, text)
