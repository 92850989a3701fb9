import pytest

from speechseq import SpeechseqError
from speechseq.wake.daemon.config import Rule, settings_of
from tests.support import ROOT

GOOD = """
sensitivity = 0.7
webhook = "http://localhost/a"
headers = { Authorization = "secret" }

[[phrase]]
text = "olá computer"

[[phrase]]
detector = "mine.json"
sensitivity = 0
webhook = "http://localhost/b"
"""


def read(tmp_path, content, **flags):
    (path := tmp_path / "wake.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return settings_of(path, flags, [], [])


@pytest.mark.parametrize("content", [GOOD, "\ufeff" + GOOD, GOOD.replace("\n", "\r\n")])
def test_phrases_inherit_from_the_top_but_headers_stay_with_their_address(tmp_path, content):
    assert read(tmp_path, content).rules == (
        Rule("olá computer", None, 0.7, None, "http://localhost/a", {"Authorization": "secret"}),
        Rule(None, tmp_path / "mine.json", 0, None, "http://localhost/b"),
    )


def test_flags_replace_the_top_and_not_a_phrase_of_its_own(tmp_path):
    assert [rule.sensitivity for rule in read(tmp_path, GOOD, sensitivity=0.2).rules] == [0.2, 0]


def test_a_timeout_is_inherited_and_there_is_none_by_default(tmp_path):
    assert [rule.timeout for rule in read(tmp_path, GOOD + "timeout = 2.5").rules] == [None, 2.5]
    assert [rule.timeout for rule in read(tmp_path, "timeout = 9" + GOOD + "timeout = 2").rules] == [9, 2]


def test_the_files_headers_do_not_follow_a_webhook_flag(tmp_path):
    assert read(tmp_path, GOOD, webhook="http://localhost/c").rules[0].headers == {}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "[[phrase]]\ntext = 'a'\nsensitivty = 1",
            "'sensitivty' of phrase 1 is unknown; did you mean 'sensitivity'",
        ),
        ("pause = 11", "'pause' must be \"auto\", or seconds from 0.2 to 10"),
        ("pause = 'auto'", "needs then_transcribe"),
        ("[[phrase]]\ntext = 'a'\nlight = true", "'light' of phrase 1 belongs at the top"),
        ("[[phrase]]\nrun = 'a'", "phrase 1 needs either 'text' or 'detector'"),
        ("[phrase]\ntext = 'a'", r"'phrase' must be written as \[\[phrase\]\]"),
        ("sensitivity = '0.5'", "'sensitivity' must be a number"),
        ("sensitivity = nan", "'sensitivity' must be a number"),
        ("sensitivity = 0,5", "not valid TOML.*at 'sensitivity'"),
        *[
            (f"timeout = {bad}", "'timeout' must be a number of seconds")
            for bad in ("0", "'5s'", "nan", "true")
        ],
        ("webhook = 'file:///a'", "'webhook' must be an address"),
        ('headers = { A = "b\\nC: d" }', "'headers' has 'A'"),
        ("on = 'final'\n[[phrase]]\ntext = 'a'", "never comes without then_transcribe"),
        ("[[phrase]]\ntext = 'unit 7'", "wake.toml: 'text' of phrase 1 cannot be used"),
        ("pronunciations = { bob = '' }", "'pronunciations' cannot be used: .*'bob' is empty"),
        ("version = '1'", "without quotes"),
        ("version = 2", "has format 2, from a newer speechseq"),
        ("version = 0", "'version' must be a number such as 1"),
        ("text = 'a'", r"'text' belongs under a \[\[phrase\]\]"),
        ("headers = { A = 1 }", "'headers' must be a table of texts in quotes, and 'A' is not one"),
        ("on = 'always'", "'on' must be one of wake, final, both"),
        ("save_audio = ' '", "'save_audio' must be text"),
        ("mic = true", "'mic' must be a number, or a name"),
        ("# café".encode("cp1252"), "not UTF-8"),
        ("#" * 2_000_000, "larger than 1 MB"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_mistake_is_named(tmp_path, content, message):
    with pytest.raises(SpeechseqError, match=message):
        read(tmp_path, content)


@pytest.mark.parametrize("content", ["headers = 'Bearer secret'", "webhook = ['secret']", "run = secret"])
def test_no_message_repeats_a_value(tmp_path, content):
    with pytest.raises(SpeechseqError) as raised:
        read(tmp_path, content)
    assert "secret" not in str(raised.value)


def test_numbers_may_be_written_either_way(tmp_path):
    settings = read(tmp_path, "version = 1.0\nmic = 3\nsensitivity = 1\n[[phrase]]\ntext = 'hello'")
    assert (settings.mic, settings.rules[0].sensitivity) == ("3", 1)


def test_a_tilde_that_is_no_user_is_a_name(tmp_path):
    assert read(tmp_path, "save_audio = '~clips'").save_audio == tmp_path / "~clips"


def test_the_example_is_valid():
    assert len(settings_of(ROOT / "streaming" / "wake.toml", {}, [], []).rules) == 2
