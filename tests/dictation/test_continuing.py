"""One dictation after another, of planted words."""

from types import SimpleNamespace

import pytest

from speechseq.dictation import service
from speechseq.dictation.outputs import TextOutput, TypedOutput
from speechseq.dictation.recorder import Take
from tests.dictation.planting import Desk, composer, heard, misjudged


class PlantedDictation:
    """Its blocks are words, with a pause after each block."""

    def __init__(self, _, earlier):
        self.composer = earlier or composer({"go up": "cd ..", "list files": "ls -la"})
        self.feed = lambda said: self.composer.add(heard(said))
        self.write = lambda: self.composer.write(is_at_pause=True)
        self.finish = lambda: self.composer.write(is_at_pause=True, is_over=True)


@pytest.fixture
def at_desk(monkeypatch):
    monkeypatch.setattr(service, "Dictation", PlantedDictation)
    typist = service.Typist(TypedOutput(desk := Desk()))
    return SimpleNamespace(desk=desk, typist=typist, say=lambda said: typist.write(None, [said]))


@pytest.mark.parametrize(
    ("presses", "text"),
    [
        (
            ["i wanted to ask whether you could", "send me the slides"],
            "I wanted to ask whether you could send me the slides. ",
        ),
        (["i have sent the report", "to the whole team"], "I have sent the report to the whole team. "),
        (["i have sent the report", "it was very long"], "I have sent the report. It was very long. "),
        misjudged(["it is late comma", "but we can go"], "It is late, but we can go. "),
        misjudged(["it is late", "exclamation mark", "we must go"], "It is late! We must go. "),
        (
            ["we will take the red car", "delete last word", "delete last word", "train"],
            "We will take the train. ",
        ),
        (["it is late", "delete last word early"], "It is early. "),
        (["it is late", "we must go", "scratch that"], "It is late. "),
        (["bullet point milk", "bullet point eggs"], "• Milk\n• Eggs "),
        (["it is late", "we go", "delete last word", "delete last word", "exclamation mark"], "It is late! "),
        (["now you can type list files", "delete last word"], "Now you can type "),
        (["she said open quote", "we are late", "close quote"], 'She said "we are late." '),
        (["it is late", "and very dark", "scratch that"], "It is late. "),
        (
            ["i wanted to", "ask you", "scratch that", "tell you the truth"],
            "I wanted to tell you the truth. ",
        ),
        (["we must send it to", "", "the whole team"], "We must send it to the whole team. "),
    ],
)
def test_a_dictation_goes_on_from_the_one_before(at_desk, presses, text):
    for said in presses:
        at_desk.say(said)
    assert at_desk.desk.windows["a"] == text


def test_the_dictation_before_is_taken_back_once(at_desk):
    for said in ("one period", "two period", "", "scratch that", "scratch that"):
        at_desk.say(said)
    assert at_desk.desk.windows["a"] == "One. "


def test_what_the_user_typed_since_is_not_taken_back(at_desk, caplog):
    at_desk.say("one period")
    at_desk.desk.windows["a"] += "By hand. "
    at_desk.say("scratch that two period")
    assert at_desk.desk.windows["a"] == "One. By hand. Two. "
    assert "not erased" in caplog.text


def test_in_another_window_a_new_sentence_begins(at_desk):
    at_desk.say("i wanted to ask whether you could")
    at_desk.desk.focus = "b"
    at_desk.say("send me the slides")
    at_desk.desk.focus = "a"
    at_desk.say("delete last word")
    assert at_desk.desk.windows == {"a": "I wanted to ask whether you could ", "b": "Send me the slides. "}


def test_where_nothing_can_be_erased_only_an_open_sentence_goes_on(at_desk):
    printed = []
    typist = service.Typist(TextOutput(printed.append))
    for said in ("i wanted to ask whether you could", "send me the slides", "to the whole team"):
        typist.write(None, [said])
    assert printed == ["I wanted to ask whether you could", "send me the slides.", "To the whole team."]


def test_a_cancelled_dictation_is_erased_and_can_be_had_again(at_desk):
    def speak():
        yield "to the whole team"
        assert at_desk.desk.windows["a"] == "I have sent the report to the whole team"
        take.is_cancelled = True

    at_desk.say("i have sent the report")
    at_desk.typist.write(None, speak(), take := Take())
    assert at_desk.desk.windows["a"] == "I have sent the report. "
    assert at_desk.typist.last == "to the whole team."
    at_desk.say("it was very long")
    assert at_desk.desk.windows["a"] == "I have sent the report. It was very long. "


@pytest.mark.parametrize(
    ("said", "meanwhile", "text"),
    [
        ("scratch that", "", "I have sent the report. "),
        ("to the whole team", "mine", "I have sent the report to the whole teammine"),
    ],
)
def test_cancelling_restores_only_our_own_text(at_desk, said, meanwhile, text):
    def speak():
        yield said
        at_desk.desk.windows["a"] += meanwhile
        take.is_cancelled = True

    at_desk.say("i have sent the report")
    at_desk.typist.write(None, speak(), take := Take())
    assert at_desk.desk.windows["a"] == text
