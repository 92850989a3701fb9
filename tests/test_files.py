import pytest

from speechseq.errors import SpeechseqError
from speechseq.files import read_text
from speechseq.text.markup import read_lines
from speechseq.text.script import read_script
from speechseq.toml_files import read_toml


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
def test_text_as_any_system_saves_it(tmp_path, encoding, ending):
    (path := tmp_path / "a").write_bytes(f"tea{ending}{ending}\ufeffcafé 🙂".encode(encoding))
    assert read_text(path) == "tea\n\ncafé 🙂"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("tea\ncafé".encode("cp1252"), "a, line 2: it is not UTF-8"),
        (b"tea\n\n\0", "a, line 3: it is not UTF-8"),
        (b"a" * 1_000_001, "a: it is larger than 1 MB"),
    ],
    ids=range(3),
)
def test_what_is_not_text_is_named(tmp_path, content, cause):
    (path := tmp_path / "a").write_bytes(content)
    with pytest.raises(SpeechseqError, match=cause):
        read_text(path, 1)


@pytest.mark.parametrize("form", ["{} = 1", "[{}]", "[[ {} ]]", "x = {{ y = 1, {} = 1 }}"])
@pytest.mark.parametrize("part", ["a.", " 'a' . ", r'"\"".'])
def test_a_toml_key_of_too_many_parts_is_refused(tmp_path, form, part):
    (path := tmp_path / "a").write_text("\n" + form.format(part * 2_000 + "a"))
    with pytest.raises(SpeechseqError, match="line 2: a key can have at most 16 parts"):
        read_toml(path, 1)


def test_dots_in_toml_values_are_no_key(tmp_path):
    (path := tmp_path / "a").write_text(f"a.b = '{'.' * 99}'\nc = {[0.5] * 99}")
    assert read_toml(path, 1) == {"a": {"b": "." * 99}, "c": [0.5] * 99}
    path.write_text("a = " + "9" * 5_000)
    with pytest.raises(SpeechseqError, match="not valid TOML"):
        read_toml(path, 1)


@pytest.mark.parametrize(
    ("line", "name"), [("a =\xa01", "no-break space"), ("a = \u201cb\u201d", "left double quotation mark")]
)
def test_a_character_that_a_word_processor_put_in_is_named(tmp_path, line, name):
    (path := tmp_path / "a").write_text(line, "utf-8")
    with pytest.raises(SpeechseqError, match=f"at 'a', which has a {name}"):
        read_toml(path, 1)


def test_a_terminals_colours_are_dropped_in_json_too(tmp_path):
    (path := tmp_path / "a").write_text('\x1b[32mtea\x1b[0m\n"\\u001b[32mtea\\u001b[0m"')
    assert read_lines(path) == ["tea", '"tea"']


def test_a_script_with_a_lost_letter_is_refused(tmp_path):
    (path := tmp_path / "a").write_text("tea\ncaf\ufffd", "utf-8")
    with pytest.raises(SpeechseqError, match=r"line 2: .* a letter that was lost"):
        read_script(path)
