"""The loaded models, and what a request may change about them. Nothing here reads a client's path."""

import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import Self, Unpack

import numpy as np

from speechseq.audio.units import SAMPLE_RATE
from speechseq.decoding.grammar.matching import Grammar, load_grammar
from speechseq.decoding.spoken_forms import spoken_forms
from speechseq.errors import ModelError, SpeechseqError
from speechseq.pipeline.language_check import LanguageCheck
from speechseq.pipeline.stages import Pipeline
from speechseq.recognizer import Recognizer
from speechseq.servers.limits import LONGEST_PHRASE, MOST_TYPED_PHRASES, Refusal
from speechseq.servers.scheduler import THREADS
from speechseq.settings import MOST_HOTWORDS, Changes, Settings
from speechseq.wake.daemon.config import DaemonSettings, Rule
from speechseq.wake.daemon.daemon import Daemon
from speechseq.wake.detector import WakeDetector, find_trouble, gather_phrases

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Models:
    pipeline: Pipeline
    detector: WakeDetector | None = None
    phrases: tuple[str, ...] = ()
    # Checks the phrases that clients type. Without it the small network decides alone.
    second_stage: Recognizer | None = None
    commands: Grammar | None = None  # for the finals of Wyoming and of our own WebSocket
    command_detector: WakeDetector | None = None  # as `detector`, with the command after each phrase
    lacks_speakers: bool = False

    @classmethod
    def load(
        cls, load_served: Callable[[], Pipeline], load_ctc: Callable[[], Pipeline], wake: DaemonSettings
    ) -> Self:
        """Mistakes in `wake` are found before anything is loaded."""
        commands = load_grammar(wake.commands) if wake.commands else None
        served = cache(load_served)
        checkers: list[Pipeline] = []

        def checker() -> Pipeline:
            checkers.append(served() if served().model.verifies_phrases else load_ctc())
            return checkers[0]

        if wake.intents or any(rule.run or rule.webhook for rule in wake.rules):
            _log.warning("The server only reports wake phrases; 'run' and 'webhook' are for speechseq wake")
        rules = tuple(Rule(rule.text, rule.detector, rule.sensitivity) for rule in wake.rules)
        listening = DaemonSettings(rules, wake.pronunciations, light=wake.light)
        daemon = Daemon(listening, checker, quiet_commands=True) if rules else None
        models = cls(served(), daemon.detector, tuple(daemon.rules)) if daemon else cls(served())
        models = replace(models, commands=commands)
        if commands and rules and served().model.verifies_phrases:  # `warm_up` refuses other models
            obeying = replace(listening, then_transcribe=True, commands=wake.commands)
            models = replace(models, command_detector=Daemon(obeying, served, quiet_commands=True).detector)
        if wake.light or not (checkers or served().model.verifies_phrases):
            return models
        return replace(models, second_stage=Recognizer(checkers[0] if checkers else served()))

    def load_speakers(self) -> Self:
        """Any upload may ask for them, and none may start a download. The server is of use without them."""
        try:
            self.pipeline.speaker_models.load(self.settings.speaker_model)
        except ModelError as error:
            _log.warning("Requests for speakers will be refused: %s", error)
            return replace(self, lacks_speakers=True)
        return self

    @property
    def settings(self) -> Settings:
        return self.pipeline.model.settings

    @property
    def name(self) -> str:
        return self.pipeline.model.name

    @property
    def languages(self) -> tuple[str, ...]:
        return self.pipeline.model.languages

    def honours(self, setting: str) -> bool:
        return setting in self.pipeline.model.honours

    def pipeline_for(self, expected: Sequence[str] = (), **changes: Unpack[Changes]) -> Pipeline:
        """A request adds hotwords to the server's. It cannot undo --plain."""
        settings = self.settings
        changes["plain"] = settings.plain or changes.get("plain", False)
        changes["language"] = changes.get("language") or settings.language
        if expected := _checked(expected, MOST_HOTWORDS, "hotwords"):
            changes["hotwords"] = dict.fromkeys(expected, 1.0) | dict(settings.hotwords)
        if changes.get("speakers") and self.lacks_speakers:
            message = "this server could not load the speaker models when it started; its log has the cause"
            raise Refusal(message, 503, code="model_unavailable")
        return self.pipeline.changed(**changes)

    def recognizer_for(self, expected: Sequence[str] = (), **changes: Unpack[Changes]) -> Recognizer:
        return Recognizer(self.pipeline_for(expected, **changes))

    def usable(self, hints: Sequence[str]) -> list[str]:
        """Those that can be hotwords. No command should fail because a lamp has a name in Greek."""
        room = MOST_HOTWORDS - len(self.settings.hotwords) if self.honours("hotwords") else 0
        return list(islice(filter(_can_be_spelt, hints), room))

    def detector_for(self, typed: Sequence[str]) -> WakeDetector | None:
        """For the phrases that a client typed, or else the server's."""
        if not (typed := _checked(typed, MOST_TYPED_PHRASES, "wake phrases")):
            return self.detector
        return WakeDetector(typed, recognizer=self.second_stage, light=self.second_stage is None)

    def command_detector_for(self, typed: Sequence[str]) -> WakeDetector | None:
        """As `detector_for`. If the server has commands, a `final` follows each `wake`."""
        if self.commands is None:
            return self.detector_for(typed)
        if not (typed := _checked(typed, MOST_TYPED_PHRASES, "wake phrases")):
            return self.command_detector
        light = self.second_stage is None
        return WakeDetector(typed, recognizer=Recognizer(self.pipeline), light=light, commands=self.commands)

    def check_phrases(self, typed: Sequence[str]) -> list[str]:
        """The warnings that `detector_for` would log, and its errors."""
        typed = _checked(typed, MOST_TYPED_PHRASES, "wake phrases")
        return list(find_trouble(gather_phrases(typed, (), {}), {})) if typed else []

    def warm_up(self) -> None:
        """The first call to a network is slow, and no client should be the one to make it."""
        stream = Recognizer(self.pipeline).stream(commands=self.commands)
        stream.feed(np.random.default_rng(0).standard_normal(SAMPLE_RATE // 2, np.float32) / 100)
        stream.finish()
        if LanguageCheck(self.pipeline).is_needed and not self.settings.plain:
            self.pipeline.languages.load_identifier()  # no request may start its download
        if pool := self.pipeline.model.pool:
            pool.expect_streams(THREADS)

    @property
    def shares_batches(self) -> bool:
        """As on a GPU, where calls that overlap cost little more than one."""
        return (pool := self.pipeline.model.pool) is not None and pool.batch_frames > 0

    def serving(self) -> AbstractContextManager[None]:
        return pool.serving() if (pool := self.pipeline.model.pool) else nullcontext()


def _can_be_spelt(text: str) -> bool:
    try:
        return bool(spoken_forms(text))
    except SpeechseqError:
        return False


def _checked(texts: Sequence[str], most: int, what: str) -> list[str]:
    if len(texts) > most or any(len(text) > LONGEST_PHRASE for text in texts):
        raise Refusal(f"a request takes at most {most} {what} of {LONGEST_PHRASE} characters each")
    return [text.strip() for text in texts if text.strip()]
