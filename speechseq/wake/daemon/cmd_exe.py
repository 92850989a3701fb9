"""Keeps what was heard from becoming part of a command on Windows.

cmd.exe puts in the value of %NAME% first, and then looks for `&`, `|`, `>` and quotes. So each such reference
to an event's variable is pointed at a copy that is escaped for its place. Delayed expansion would not do:
it eats the user's own `!`, and a pipe or a batch file parses its result again.
"""

import re
from collections.abc import Mapping

_REFERENCE = r"(?is)%(SPEECHSEQ_\w+)(:[^%]*)?%"
_TOKEN, _QUOTED_TOKEN = re.compile(rf"{_REFERENCE}|\|\||[<>]&|\^[^%]|."), re.compile(f"{_REFERENCE}|.")
_SPECIAL = r'[&|<>()^"]'
_ECHO = re.compile(r"[\s@]*echo[\s.:]", re.IGNORECASE)


def escape_references(line: str, variables: Mapping[str, str]) -> tuple[str, dict[str, str]]:
    """The line to run, and the further variables that it needs."""
    tokens = _read_tokens(line)
    has_block = any(token[0] == "(" and not is_quoted for token, is_quoted in tokens)
    ends = [token for token, is_quoted in tokens if token[0] in ("&", "|", "||") and not is_quoted]
    written, copies = "", dict[str, str]()
    for token, is_quoted in tokens:
        if (value := variables.get((token[1] or "").upper())) is None:
            written += token[0]
            continue
        before = [end for end in ends if end.start() < token.start()][-1:]
        after = [end for end in ends if end.start() > token.start()][:1]
        value = re.sub(r"[\r\n]", " ", value)
        # A lone digit before `>` would be the number of a stream.
        special = rf"(?:{_SPECIAL}|\b\d$)" if line.startswith(("<", ">"), token.end()) else _SPECIAL
        if token[2]:  # a substring could cut an escape in two
            value = re.sub(_SPECIAL, " ", value)
        elif is_quoted:
            value = _escape_in_quotes(value)
        elif _ECHO.match(line, before[0].end() if before else 0) and not has_block:
            is_piped = any(end[0] == "|" for end in before + after)  # a second cmd.exe then parses it again
            value = re.sub(special, r"^^^\g<0>" if is_piped else r"^\g<0>", value)
        else:
            # A program takes the quotes off, and they outlast the parsing in a batch file.
            value = re.sub(rf"(?:\\*{special})+", lambda run: f'"{_escape_in_quotes(run[0])}"', value)
        if value:  # cmd.exe takes an empty variable for none, and would leave its name
            copies[name := f"SPEECHSEQ_ESCAPED_{len(copies)}"] = value
            written += f"%{name}{token[2] or ''}%"
    return written, copies


def _read_tokens(line: str) -> list[tuple[re.Match[str], bool]]:
    """Each with whether it stands in quotes, where a caret escapes nothing."""
    tokens, is_quoted, at = [], False, 0
    while token := (_QUOTED_TOKEN if is_quoted else _TOKEN).match(line, at):
        is_quoted ^= token[0] == '"'
        tokens.append((token, is_quoted))
        at = token.end()
    return tokens


def _escape_in_quotes(text: str) -> str:
    """To a program, two quotes are one, and backslashes count half before a quote."""
    return re.sub(r'(\\+)(?="|$)', r"\1\1", text).replace('"', '""')
