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
        ("Windows 11: 2", "Windows 11", 2),
        ("Windows 11:2.5", "Windows 11", 2.5),
        ("GPT-4:2", "GPT-4", 2),
        ("Psalm 119:105", "Psalm 119:105", 1),
        ("Psalm 23:4,2", "Psalm 23:4", 2),
        ("Warhammer 40,000,2", "Warhammer 40,000", 2),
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
    lines = ["\ufeffTerm,Weight", "# people", "Zoë,2", ",", "", "iPhone,", "Warhammer 40,000", ""]
    assert read(tmp_path, end.join(lines)) == {"Zoë": 2, "iPhone": 1, "Warhammer 40,000": 1}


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
        ("Name,Weight\nAnn,high", "line 2: .* what follows is no weight"),
        ("Name,City\nAnn,Paris,Texas", "line 2: it has more cells"),
        ("First name,Last name\nAnn,Lee", "line 2: it is not clear which column"),
        (":2", "line 1: .* no letters"),
        ("Ann\nZoë".encode("cp1252"), "line 2: .* UTF-8"),
        ("Ann\0", "line 1: .* UTF-8"),
        ("Ann\nZo\ufffd", "line 2: .* a letter that was lost"),
        ("a\n" * 10_001, "line 10001: .* at most"),
        ("a" * 2_000_001, "larger than 2 MB"),
    ],
    ids=range(15),
)
def test_the_line_and_the_cause_are_named(tmp_path, content, cause):
    with pytest.raises(SpeechseqError, match=f"names.txt.*{cause}"):
        read(tmp_path, content)


def test_a_missing_file(tmp_path):
    with pytest.raises(SpeechseqError, match=r"nowhere\.txt cannot be read: No such file"):
        read_hotwords([tmp_path / "nowhere.txt"], [])


@pytest.mark.parametrize(
    "content",
    [
        "1. Evening\n2. New York",
        "1) Evening\n(2) New York",
        "1.Evening\n2 - New York",
        "1\tEvening\n2\tNew York",
        "1 Evening\n2 New York\n3 Evening\n4 Evening\n5 Evening",
        "ID,Name\n1,Evening\n2,New York",
        "Evening #time\nNew York // a city",
        "Name\nEvening\nNew York",
        '"Hotwords"\n"Evening" # a time\n"New York"',
        "Names:\n-----\n- [x] **Evening**\n+ \u201cNew York\u201d",
        "Weight,Name,Remarks\n1,Evening,a time\n,New York,\n2,Total,",
        "\tName\tCity\n\tEvening\n\tNew York\tyes",
        "#,Name\n1,Evening\n2,New York",
        "sep=;\nTerm;Weight\nEvening;1\nTerm;Weight\nNew York;1",
        "sep=;\nEvening=1\nNew York | 1",
        "{\\rtf1\\ansi{\\fonttbl\\f0\\fswiss Helvetica;}\n\\f0\\fs24 Evening\\\nNew York}",
    ],
)
def test_a_list_as_people_type_it(tmp_path, caplog, content):
    assert (read(tmp_path, content), caplog.messages) == ({"Evening": 1, "New York": 1}, [])


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["1 Peter", "2 Peter", "3 John"], "numbering needs a full stop"),
        (["1 Evening", "2 New York"], "numbering needs a full stop"),
        (["Psalm 23:4", "Genesis 1:1", "16:9", "3.js"], "put a space before a weight"),
    ],
)
def test_numbers_that_may_belong_to_the_text_stay_in_it(tmp_path, caplog, texts, cause):
    assert read(tmp_path, "\n".join(texts)) == dict.fromkeys(texts, 1)
    [warning] = caplog.messages
    assert cause in warning
    assert read_hotwords([], texts) == dict.fromkeys(texts, 1)


def test_what_only_looks_like_numbering_a_comment_or_a_header_stays(tmp_path, caplog):
    texts = ["3 Doors Down", "Name", "Symphony #5", "2.5D", "AC/DC", "Windows 11", "C #", "'til Tuesday"]
    quoted = ["1. FC Köln", "the #MeToo movement", "Python 3"]
    content = "\n".join([*texts, *(f'"{text}"' for text in quoted)])
    assert (read(tmp_path, content), caplog.messages) == (dict.fromkeys(texts + quoted, 1), [])


@pytest.mark.parametrize(
    ("line", "text", "cause"),
    [
        ("Evening 3", "Evening 3", "a weight goes after a colon"),
        ("Evening 2.5", "Evening 2.5", "a weight goes after a colon"),
        ("Evening (a time)", "Evening (a time)", "a remark"),
        ("Evening - a time", "Evening - a time", "a remark"),
        ("Windows 11:2", "Windows 11:2", "put a space before a weight"),
        ("People:", "People:", "a heading starts with #"),
        ("the #MeToo movement", "the", "is taken for a comment"),
    ],
)
def test_a_doubtful_line_is_named(tmp_path, caplog, line, text, cause):
    assert read(tmp_path, f"Ann\n{line}") == {"Ann": 1, text: 1}
    [warning] = caplog.messages
    assert "names.txt, line 2" in warning and cause in warning


@pytest.mark.parametrize(
    ("content", "found", "warning"),
    [
        ("Our list\nName,Weight\nAnn,2", {"Ann": 2}, "above the header on line 2"),
        ("# none", {}, "no hotwords"),
    ],
)
def test_what_is_left_out_is_named(tmp_path, caplog, content, found, warning):
    assert read(tmp_path, content) == found
    assert warning in caplog.text
