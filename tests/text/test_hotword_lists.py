import pytest

from speechseq.errors import SpeechseqError
from speechseq.text.hotword_lists import read_hotwords


def read(tmp_path, content):
    (path := tmp_path / "names.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    return read_hotwords([path], [])


@pytest.mark.parametrize(
    ("line", "text", "weight"),
    [
        ("C3PO", "C3PO", 1),
        ("Windows 11", "Windows 11", 1),
        ("Windows 11:2", "Windows 11", 2),
        ("Windows 11,2", "Windows 11", 2),
        ("Zoë : 1.5", "Zoë", 1.5),
        ("Zoë\t.5\t", "Zoë", 0.5),
        ("Zoë;1,5;;", "Zoë", 1.5),
        ('"Acme, Inc.","2"', "Acme, Inc.", 2),
        ("Star Trek: Voyager", "Star Trek: Voyager", 1),
        ("John 3:16", "John 3:16", 1),
        ("John 3:16:2", "John 3:16", 2),
        ("Warhammer 40,000", "Warhammer 40,000", 1),
        ("C# # a language", "C#", 1),
        ("- New\u00a0 York ", "New York", 1),
    ],
)
def test_a_line(tmp_path, line, text, weight):
    assert read(tmp_path, line) == {text: weight}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_file_as_a_spreadsheet_saves_it(tmp_path, end):
    lines = ["\ufeffTerm,Weight", "# people", "Zoë,2", ",", "", "iPhone,", ""]
    assert read(tmp_path, end.join(lines)) == {"Zoë": 2, "iPhone": 1}


def test_typed_ones_come_last(tmp_path):
    read(tmp_path, "Zoë:2\nAnn")
    found = read_hotwords([tmp_path / "names.txt"], ["Zoë:3", "Acme, Inc."])
    assert found == {"Zoë": 3, "Ann": 1, "Acme, Inc.": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Ann\nZoë:nan", "line 2: the weight of 'Zoë' must be a number from 0 to 10"),
        ("Ann\n\nZoë,50", "line 3: the weight"),
        ("Ann, Bob, Carol", "line 1: .* one hotword on a line"),
        ("Ann\n東京", "line 2: .* Latin letters"),
        ("Ann,1\n,2", "line 2: .* no hotword"),
        ('"Ann\nLee",2', "line 1: .* no closing quote"),
        (":2", "line 1: .* no letters"),
        ("Ann\nZoë".encode("cp1252"), "line 2: .* UTF-8"),
        ("Ann".encode("utf-16"), "line 1: .* UTF-8"),
        ("a\n" * 10_001, "line 10001: .* at most"),
        ("a" * 2_000_001, "larger than 2 MB"),
    ],
    ids=range(11),
)
def test_the_line_and_the_cause_are_named(tmp_path, content, cause):
    with pytest.raises(SpeechseqError, match=f"names.txt.*{cause}"):
        read(tmp_path, content)


def test_a_missing_file(tmp_path):
    with pytest.raises(SpeechseqError, match=r"nowhere\.txt cannot be read: No such file"):
        read_hotwords([tmp_path / "nowhere.txt"], [])
