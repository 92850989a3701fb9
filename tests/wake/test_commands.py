import json
import sys

import numpy as np
import pytest
from wyoming.asr import Transcribe

from speechseq import SpeechseqError, WakeDetector
from speechseq.live.events import Final
from speechseq.wake.daemon.config import settings_of
from speechseq.wake.daemon.daemon import Daemon
from tests.servers.serving import END, Served, frames_of, spoken
from tests.support import RATE, ROOT, WAKE, WEATHER, events_of, hiss, of_type, sound

HOME = ROOT / "streaming" / "commands.yaml"
LIGHTS = ("SwitchLights", {"state": "on", "room": "kitchen"})
PHRASE, COMMAND = np.split(sound(WAKE), [round(1.85 * RATE), round(2.8 * RATE)])[1:]


def settings_in(folder, text):
    (folder / "home.yaml").write_bytes(HOME.read_bytes())
    (path := folder / "wake.toml").write_text(text)
    return settings_of(path, {}, ["hey computer"], [])


def test_only_those_who_ask_for_commands_get_their_fields():
    assert {"intent", "slots", "heard", "confidence"}.isdisjoint(Final(1, 0, 1, "", ()).to_dict())
    assert Final(1, 0, 1, "", (), slots={}).to_dict()["intent"] is None


@pytest.mark.parametrize(
    "softer",
    [
        8,
        pytest.param(
            4, marks=pytest.mark.xfail(reason="talk 8 dB under is taken for the speaker's own words")
        ),
    ],
)
def test_a_whole_command_ends_while_talk_goes_on(recognizer, softer):
    stream = WakeDetector("hey computer", recognizer=recognizer, commands=HOME).stream()
    said = sound(PHRASE, COMMAND)
    talk = sound(hiss(2), WEATHER) / softer
    talk[: len(said)] += said
    _, final = stream.feed(talk)
    assert (final.intent, final.slots) == LIGHTS
    assert final.text in ("turn on the kitchen lights", "turn on the kitchen light")  # the file has both
    assert final.at < len(said) / RATE + 1


@pytest.mark.skipif(sys.platform == "win32", reason="the actions are for a POSIX shell")
def test_an_intent_has_its_own_action_and_other_speech_gets_the_phrases(pipeline, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    toml = """commands = "home.yaml"
    run = "cat >> other"
    [[intent]]
    name = "SwitchLights"
    run = 'echo "$SPEECHSEQ_INTENT $SPEECHSEQ_SLOT_ROOM $SPEECHSEQ_SLOTS" > lights'
    """
    daemon = Daemon(settings_in(tmp_path, toml), lambda: pipeline, True)
    list(daemon.events([sound(PHRASE, COMMAND, hiss(1), PHRASE, sound(WEATHER)[: 2 * RATE])], lambda: False))
    daemon.wait_for_actions(lambda: False)
    assert (tmp_path / "lights").read_text() == f"SwitchLights kitchen {json.dumps(LIGHTS[1])}\n"
    other = json.loads((tmp_path / "other").read_text())
    assert (other["intent"], other["slots"]) == (None, {})
    assert other["text"].startswith("tomorrow will be cold")


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("[[intent]]\nname = 'Stop'\nrun = 'a'", "needs a file of sentences"),
        ("commands = 'home.yaml'\n[[intent]]\nname = 'Stop'", "intent 1 needs a 'name', and 'run'"),
        ("commands = 'home.yaml'\n[[intent]]\nname = 'Halt'\nrun = 'a'", "'Halt', but .* has only Switch"),
        ("commands = 'home.yaml'\n" + "[[intent]]\nname = 'Stop'\nrun = 'a'\n" * 2, "'Stop' is given twice"),
        ("commands = 'gone.yaml'", "gone.yaml cannot be read"),
    ],
)
def test_mistakes_are_found_before_a_model_is_loaded(tmp_path, toml, message):
    with pytest.raises(SpeechseqError, match=message):
        Daemon(settings_in(tmp_path, toml), None, True)


def test_captions_with_commands(recognizer):
    stream = recognizer.stream(partials=False, commands=HOME)
    first, second = of_type(events_of(stream, COMMAND, hiss(2), WEATHER), "final")
    assert [(first.intent, first.slots), (second.intent, second.slots)] == [LIGHTS, (None, {})]
    assert second.text.lower().startswith("tomorrow will be cold")
    assert (first.heard, second.heard[:21]) == ("turn on the kitchen lights", "tomorrow will be cold")
    assert second.confidence < 0.1 < 0.9 < first.confidence


def test_the_opposite_of_what_was_said_is_refused_and_explained(recognizer, tmp_path, caplog):
    caplog.set_level("DEBUG", "speechseq.commands.explain")
    (path := tmp_path / "c.yaml").write_text(
        "intents: {Off: {data: [{sentences: [turn off the kitchen lights]}]}}"
    )
    captions = recognizer.stream(partials=False, commands=path)
    wakes = WakeDetector("hey computer", recognizer=recognizer, commands=path).stream()
    for stream, said in ((captions, COMMAND), (wakes, sound(PHRASE, COMMAND))):
        caplog.clear()
        [final] = of_type(events_of(stream, said, hiss(2)), "final")
        assert (final.intent, final.slots, final.heard) == (None, {}, "turn on the kitchen lights")
        assert final.text.lower().startswith(final.heard)
        assert final.confidence < 0.1
        assert "'on' was heard in place of 'off'" in caplog.text


@pytest.mark.parametrize("case", ["turn-down.flac", "bathroom.flac", "dont.flac"])
def test_speech_that_is_near_a_sentence_gets_no_intent(recognizer, corpus, case):
    wakes = WakeDetector("hey computer", recognizer=recognizer, commands=HOME).stream()
    [final] = of_type(events_of(wakes, corpus.DATA / "cases" / "commands" / case), "final")
    assert (final.intent, final.text) == (None, final.heard)
    assert final.text.endswith("lights")


def test_no_opposite_is_obeyed_in_three_voices(recognizer, corpus):
    cases = corpus.DATA / "cases" / "commands"
    stream = recognizer.stream(partials=False, commands=cases / "off-only.yaml")
    finals = of_type(events_of(stream, cases / "opposites.flac"), "final")
    assert [final.intent for final in finals] == [None] * 9


def test_a_command_in_noise_keeps_its_times(recognizer):
    said = sound(hiss(1), COMMAND, hiss(1))
    clean, noisy = (
        of_type(events_of(recognizer.stream(partials=False, commands=HOME), samples), "final")[0]
        for samples in (said, said + hiss(len(said) / RATE, COMMAND.std() / 5))
    )
    assert (noisy.intent, noisy.slots) == LIGHTS
    assert noisy.start == pytest.approx(clean.start, abs=0.2)


@pytest.mark.parametrize("pause", [0.4, "auto"])
def test_commands_with_a_chosen_pause(recognizer, pause):
    captions = recognizer.stream(partials=False, commands=HOME, pause=pause)
    wakes = WakeDetector("hey computer", recognizer=recognizer, commands=HOME, pause=pause).stream()
    for stream, said in ((captions, COMMAND), (wakes, sound(PHRASE, COMMAND))):
        [final] = of_type(stream.feed(sound(said, hiss(2))), "final")
        assert (final.intent, final.slots) == LIGHTS


def test_the_websocket_gives_the_intent(recognizer):
    with Served(recognizer, phrases=settings_of(None, {"commands": HOME}, [], [])) as served:
        events = served.listen("", *frames_of(COMMAND), END)
    assert [(event["intent"], event["slots"]) for event in events if event["type"] == "final"] == [LIGHTS]


def test_with_captions_a_command_after_a_wake_phrase_gets_its_intent(recognizer):
    with Served(recognizer, phrases=settings_of(None, {"commands": HOME}, ["hey computer"], [])) as served:
        events = served.listen("", *frames_of(sound(PHRASE, COMMAND)), END)
    [final] = (event for event in events if event["type"] == "final")
    assert (final["intent"], final["slots"]) == LIGHTS
    assert final["heard"] == "hey computer turn on the kitchen lights"


def test_on_wyoming_the_sentence_is_the_transcript(recognizer, tmp_path):
    (path := tmp_path / "c.yaml").write_text(
        "intents: {On: {data: [{sentences: [turn on the Kitchen-Lights]}]}}"
    )
    with Served(recognizer, phrases=settings_of(None, {"commands": path}, [], [])) as served:
        replies = served.wyoming(Transcribe(), *spoken(COMMAND), until="transcript")
    assert replies[-1].data["text"] == "turn on the kitchen-lights"
