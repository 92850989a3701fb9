"""A manifest of images and their captions."""

from pathlib import Path

from speechseq.errors import SpeechseqError
from speechseq.evaluation.text_files import parse_json_objects
from speechseq.files import problem
from speechseq.text.markup import read_lines


def read_captioned(path: Path) -> list[tuple[Path, str]]:
    """An image with several captions has a line for each."""
    found = []
    for line, entry in parse_json_objects(path, read_lines(path)):
        name, text = entry.get("image"), entry.get("text", entry.get("caption"))
        if not isinstance(name, str) or not name.strip():
            raise problem(path, line, "no file is named, under image")
        if not isinstance(text, str) or not text.strip():
            raise problem(path, line, "there is no caption, under text")
        found.append((path.parent / name.strip().replace("\\", "/"), text))
    if not found:
        raise SpeechseqError(f"{path}: it holds no images")
    return found
