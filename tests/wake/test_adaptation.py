"""The networks really hear these calls. Only the verifier's margins are set by the test."""

import json
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from speechseq import SpeechseqError, WakeDetector
from speechseq.decoding.g2p import PHONEMES
from speechseq.models.phonemes.features import TICK_SECONDS
from speechseq.wake import spotter
from speechseq.wake.adaptation import (
    MOST_BONUS_NATS,
    MOST_HELPED_IN_A_ROW,
    Adaptation,
    Learner,
    measure_likeness,
)
from speechseq.wake.adaptation_file import MOST_CALLS, AdaptationFile, Call
from speechseq.wake.candidates import Candidate
from speechseq.wake.daemon.config import settings_of
from speechseq.wake.phrases import typed_phrase
from tests.support import RATE, WAKE, events_of, hiss, json_lines, run, sound

STORED = Path(__file__).with_name("format-1")
PHRASE, KEY = "hey computer", "heycomputer"
SURE, MISSED = 3, -2
SPOKEN = sound(WAKE)[round(1.85 * RATE) : round(2.87 * RATE)]
ANY_CALL = Call(0.0, np.random.default_rng(0).integers(0, 10, (20, 40), np.uint8))


class Owner:
    def __init__(self, path, monkeypatch):
        self.path, self.margin = path, None
        monkeypatch.setattr(spotter, "margin_of", lambda first, second=None: self.margin)
        self.restart()

    def restart(self, **options):
        self.detector = WakeDetector(PHRASE, **{"light": True, "adapt_file": self.path} | options)

    def says(self, *margins, pause=1, speech=SPOKEN):
        """In one stream. The number of wakes for each call."""
        stream, wakes = self.detector.stream(), []
        for self.margin in margins:
            scene = sound(hiss(pause), speech, hiss(0.8))
            wakes.append(len(stream.feed(scene + hiss(len(scene) / RATE, seed=len(wakes)))))
        assert stream.finish() == []
        return wakes

    def learnt(self):
        return [call.margin for call in AdaptationFile(self.path).open().get(KEY, ())]


@pytest.fixture
def owner(tmp_path, monkeypatch):
    return Owner(tmp_path / "learnt.json", monkeypatch)


@pytest.mark.parametrize("light", [True, False])
def test_sure_calls_turn_a_miss_into_one_wake_also_after_a_restart(owner, recognizer, light):
    owner.restart(light=light, recognizer=recognizer)
    assert owner.says(MISSED) == [0]
    assert owner.says(SURE, SURE, MISSED) == [1, 1, 1]
    owner.restart(light=light, recognizer=recognizer)
    assert owner.says(MISSED) == [1]
    assert {call.nats.shape[1] for call in AdaptationFile(owner.path).open()[KEY]} == {40 if light else 80}
    owner.restart(light=light, recognizer=recognizer, adapt_file=None)
    assert owner.says(MISSED) == [0]


def test_a_repeated_miss_is_learnt_and_earns_a_larger_bonus(owner):
    assert owner.says(SURE, SURE, -7) == [1, 1, 0]
    assert owner.says(-7, SURE, -7, SURE, -7) == [0, 1, 0, 1, 1]
    assert owner.learnt() == [SURE, SURE, -7, SURE, -7, SURE]
    assert owner.says(-MOST_BONUS_NATS - 0.1) == [0]


def test_of_several_misses_only_the_nearest_is_learnt(owner):
    owner.says(-4, -1, SURE, pause=0.5)
    assert owner.learnt() == [-1, SURE]


def test_a_miss_is_not_learnt_from_a_call_much_later(owner):
    owner.says(MISSED, SURE, pause=7)
    assert owner.learnt() == [SURE]


def candidate_at(seconds, phrase):
    return Candidate(phrase, start := round(seconds / TICK_SECONDS), start + 20, 0, None, ())


@pytest.mark.parametrize(
    ("text", "order", "learnt"), [(PHRASE, 1, [MISSED, SURE]), (PHRASE, -1, [SURE]), ("jarvis", 1, [SURE])]
)
def test_a_miss_is_learnt_only_from_a_call_of_its_phrase_that_sounds_alike(owner, text, order, learnt):
    phrases = {text: typed_phrase(text, {}) for text in (PHRASE, "jarvis")}
    learner = Learner(Adaptation(AdaptationFile(owner.path), phrases.values()))
    learner.weigh_miss(candidate_at(0, phrases[text]), Call(MISSED, ANY_CALL.nats[::order]), needed=0)
    learner.note_wake(candidate_at(3, phrases[PHRASE]), Call(SURE, ANY_CALL.nats), was_helped=False)
    learner.finish()
    assert owner.learnt() == learnt


def test_the_tail_of_a_wake_gets_no_bonus(owner):
    adaptation = Adaptation(AdaptationFile(owner.path), [phrase := typed_phrase(PHRASE, {})])
    adaptation.learn(phrase, [ANY_CALL] * 2)
    (learner := Learner(adaptation)).note_wake(candidate_at(0, phrase), None, was_helped=False)
    bonuses = [learner.weigh_miss(candidate_at(at, phrase), ANY_CALL, needed=1) for at in (1, 2)]
    learner.finish()
    assert bonuses == [0, MOST_BONUS_NATS]


def test_a_doubtful_wake_and_one_that_was_helped_teach_nothing(owner):
    assert owner.says(0.5, SURE, SURE, MISSED, MISSED) == [1] * 5
    assert owner.learnt() == [SURE, SURE]


def test_a_phrase_inside_a_sentence_neither_teaches_nor_is_helped(owner):
    inside = sound(sound(WAKE)[: round(1.2 * RATE)], SPOKEN[round(0.15 * RATE) :])
    owner.says(SURE, SURE)
    assert owner.says(SURE, MISSED, speech=inside) == [1, 0]
    assert owner.learnt() == [SURE, SURE]


def test_one_call_gives_no_bonus_and_neither_do_calls_that_needed_none(owner):
    assert owner.says(12, 12, SURE, -0.1) == [1, 1, 1, 0]


def test_help_runs_out_until_a_sure_call_comes(owner):
    owner.says(SURE, SURE)
    assert owner.says(*[MISSED] * (MOST_HELPED_IN_A_ROW + 1)) == [1] * MOST_HELPED_IN_A_ROW + [0]
    assert owner.says(SURE, MISSED) == [1, 1]


def test_a_helped_wake_comes_no_later_and_claims_no_high_score(owner):
    owner.says(SURE, SURE)
    events = []
    for owner.margin in (SURE, MISSED):
        events += events_of(owner.detector.stream(), hiss(1), SPOKEN, hiss(1))
    assert events[1].at == events[0].at
    assert events[1].score == 0.5 < events[0].score


def test_likeness_allows_for_pace_but_not_for_order():
    assert measure_likeness([ANY_CALL], Call(0, ANY_CALL.nats.repeat(2, axis=0))) == 1
    assert measure_likeness([ANY_CALL], Call(0, ANY_CALL.nats[::-1])) == 0


@pytest.mark.parametrize(
    ("others", "bonus"),
    [
        (ANY_CALL._replace(nats=ANY_CALL.nats[::-1]), 0),
        (Call(MOST_BONUS_NATS, ANY_CALL.nats[::-1]), MOST_BONUS_NATS),  # of a voice that is heard well
        (Call(0, np.tile(ANY_CALL.nats[::-1], 2)), MOST_BONUS_NATS),  # heard by other stages
    ],
)
def test_to_sound_like_two_of_many_weak_calls_earns_nothing(tmp_path, others, bonus):
    adaptation = Adaptation(AdaptationFile(tmp_path / "a"), [phrase := typed_phrase(PHRASE, {})])
    adaptation.learn(phrase, [ANY_CALL] * 2 + [others] * 10)
    adaptation.file.wait()
    assert adaptation.find_bonus(phrase, ANY_CALL) == bonus


@pytest.mark.parametrize(
    ("heard", "is_helped"), [("HH EY K _ _ P Y UW T ER", True), ("HH EY K AH M P Y UW Z ER", False)]
)
def test_a_lost_phoneme_is_forgiven_but_not_another_in_its_place(tmp_path, heard, is_helped):
    def call_of(names):
        path = [PHONEMES.index(name) for name in names.split()]
        return Call(0, np.where(np.eye(len(PHONEMES))[path], 0, 9).astype(np.uint8))

    adaptation = Adaptation(AdaptationFile(tmp_path / "a"), [phrase := typed_phrase(PHRASE, {})])
    adaptation.learn(phrase, [known := call_of("HH EY K AH M P Y UW T ER")] * 2)
    adaptation.file.wait()
    assert measure_likeness([known], call_of(heard)) == 1
    assert (adaptation.find_bonus(phrase, call_of(heard)) > 0) == is_helped


def test_only_the_latest_calls_are_kept(tmp_path):
    adaptation = Adaptation(file := AdaptationFile(tmp_path / "a"), [phrase := typed_phrase(PHRASE, {})])
    adaptation.learn(phrase, [ANY_CALL] * 2)
    assert adaptation.find_bonus(phrase, ANY_CALL) == MOST_BONUS_NATS
    adaptation.learn(phrase, [ANY_CALL._replace(margin=20)] * MOST_CALLS)
    file.wait()
    assert adaptation.find_bonus(phrase, ANY_CALL) == 0
    assert [call.margin for call in file.open()[KEY]] == [20] * MOST_CALLS


def test_a_reset_forgets_its_own_phrases_at_once(owner):
    owner.says(SURE, SURE)
    (file := AdaptationFile(owner.path)).append("other", [ANY_CALL])
    file.wait()
    owner.detector.reset_adaptation()
    assert (owner.says(MISSED), list(file.open())) == ([0], ["other"])
    with pytest.raises(SpeechseqError, match="does not adapt"):
        WakeDetector(PHRASE, light=True).reset_adaptation()


def test_writers_of_one_file_lose_nothing(tmp_path):
    files = [AdaptationFile(tmp_path / "a") for _ in range(3)]
    for number in range(MOST_CALLS):
        files[number % 3].append(KEY, [ANY_CALL._replace(margin=number)])
    for file in files:
        file.wait()
    calls = files[0].open()[KEY]
    assert sorted(call.margin for call in calls) == list(range(MOST_CALLS))
    assert np.array_equal(calls[0].nats, ANY_CALL.nats)


def test_listening_does_not_wait_for_the_disk(owner, monkeypatch):
    disk_is_free, waited = threading.Event(), []
    monkeypatch.setattr("os.fsync", lambda _: waited.append(disk_is_free.wait(30)))
    owner.margin, stream = SURE, owner.detector.stream()
    assert len(stream.feed(sound(*[hiss(1), SPOKEN] * 2, hiss(1)))) == 2
    disk_is_free.set()
    stream.finish()
    assert (waited, owner.learnt()) == ([True, True], [SURE, SURE])


def test_a_file_that_is_damaged_while_it_listens_is_kept_and_it_goes_on(owner, caplog):
    owner.path.write_text("notes")
    assert owner.says(SURE, SURE, MISSED) == [1, 1, 1]
    assert ("only for this run" in caplog.text, owner.path.read_text()) == (True, "notes")


@pytest.mark.parametrize("light", [True, False])
def test_a_stored_file_still_helps(owner, recognizer, light):
    """Newer networks may hear a phoneme that its calls lack. One call that they heard mends that."""
    shutil.copy(STORED / "adaptation.json", owner.path)
    owner.restart(light=light, recognizer=recognizer)
    assert owner.says(MOST_BONUS_NATS, MISSED) == [1, 1]  # the first asks for no bonus itself


OTHER_PROBE = pytest.mark.xfail(
    strict=True, reason="today's probe hears a phoneme that the stored calls lack"
)


@pytest.mark.parametrize("light", [True, pytest.param(False, marks=OTHER_PROBE)])
def test_a_stored_file_helps_before_any_new_call(owner, recognizer, light):
    shutil.copy(STORED / "adaptation.json", owner.path)
    owner.restart(light=light, recognizer=recognizer)
    assert owner.says(MISSED) == [1]


def with_call(**call):
    return json.dumps({"format": 1, "calls": {KEY: [{"margin": 1, "ticks": ["0" * 40]} | call]}})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": 2, "calls": 7}', "newer speechseq"),
        (with_call()[:-9], "damaged"),
        ((STORED / "enrolled.json").read_text(), "is not from wake --adapt"),
        (with_call(margin=float("nan")), "damaged"),
        (with_call(ticks=[]), "damaged"),
        (with_call(ticks=["x" * 40]), "damaged"),
        (with_call(ticks=["0" * 40, "0" * 80]), "differ in length"),
        ("\1\0\0\2\0", "not UTF-8"),
    ],
)
def test_a_bad_file_is_refused_and_left_alone(tmp_path, content, cause):
    (path := tmp_path / "a.json").write_text(content)
    with pytest.raises(SpeechseqError, match=cause):
        WakeDetector(PHRASE, light=True, adapt_file=path)
    with pytest.raises(SpeechseqError, match=cause):
        AdaptationFile(path).forget(None)
    assert path.read_text() == content


def test_a_place_that_cannot_hold_it_is_refused_at_the_start(tmp_path):
    (tmp_path / "file").touch()
    for options, cause in (
        ({"adapt_file": tmp_path}, "is not a file"),
        ({"adapt_file": tmp_path / "file/a.json"}, "needs a folder"),
        ({"adapt": "a.json"}, "as adapt_file"),
    ):
        with pytest.raises(SpeechseqError, match=cause):
            WakeDetector(PHRASE, light=True, **options)


def test_a_trained_detector_says_that_it_does_not_adapt(tmp_path, caplog):
    detector = WakeDetector(detectors=STORED / "trained.onnx", adapt_file=tmp_path / "a.json")
    assert len(list(detector.listen(WAKE))) == 1
    assert ("does not adapt" in caplog.text, list(tmp_path.iterdir())) == (True, [])


@pytest.mark.parametrize(("line", "adapts"), [("", True), ("adapt = false", False)])
def test_a_file_in_the_config_turns_it_on(tmp_path, line, adapts):
    (config := tmp_path / "wake.toml").write_text(f'adapt_file = "a.json"\n{line}')
    settings = settings_of(config, {}, [PHRASE], [])
    assert (settings.adapt, settings.adapt_file) == (adapts, tmp_path / "a.json")


@pytest.mark.skipif(sys.platform != "linux", reason="the state folder is set as on Linux")
def test_the_command_keeps_a_private_file_only_when_asked_and_resets_it(tmp_path):
    env, path = {"XDG_STATE_HOME": str(tmp_path)}, tmp_path / "speechseq/wake-adaptation.json"
    listen = ["wake", "Hey, Computer", "--light", "--json", "--input", WAKE]
    plain = run(*listen, env=env)
    assert (len(json_lines(plain.stdout)), list(tmp_path.iterdir())) == (1, [])
    assert run(*listen, "--adapt", env=env).stdout == plain.stdout
    assert (path.stat().st_mode & 0o777, list(json.loads(path.read_bytes())["calls"])) == (0o600, [KEY])
    assert (
        run("wake", "--adapt-reset", "jarvis", "--adapt-file", path).stdout == f"Forgot 0 calls in {path}\n"
    )
    assert run("wake", "--adapt-reset", env=env).stdout == f"Forgot 1 call in {path}\n"
    assert json.loads(path.read_bytes()) == {"format": 1, "calls": {}}
