"""Joins a detector to its actions."""

import logging
import time
from collections.abc import Callable, Iterator
from itertools import chain

from speechseq.audio.units import SAMPLE_RATE
from speechseq.decoding.grammar.matching import load_grammar
from speechseq.errors import SpeechseqError
from speechseq.live.events import Event, Wake
from speechseq.live.listening import Listening, Source
from speechseq.pipeline.stages import Pipeline
from speechseq.recognizer import Recognizer
from speechseq.wake.adaptation_file import AdaptationFile
from speechseq.wake.daemon.actions import Command, Payload, Process, Webhook, end_processes
from speechseq.wake.daemon.clips import ClipSaver
from speechseq.wake.daemon.config import DaemonSettings, Rule
from speechseq.wake.daemon.workers import Deafness, Worker
from speechseq.wake.detector import WakeDetector, gather_phrases, needs_recognizer
from speechseq.wake.phrases import letters_of
from speechseq.wake.stored import read_detector

_GRACE_SECONDS = 2.0
_POLL_SECONDS = 0.02
_log = logging.getLogger(__name__)


class Daemon:
    def __init__(self, settings: DaemonSettings, load: Callable[[], Pipeline], quiet_commands: bool) -> None:
        """Every mistake in `settings` is found before `load` is called."""
        self._settings = settings
        texts = [rule.text for rule in settings.rules if rule.text is not None]
        files = [rule.detector for rule in settings.rules if rule.detector]
        phrases = gather_phrases(texts, files, settings.pronunciations)
        by_letters = _by_letters(settings.rules)
        self.rules = {phrase.text: by_letters[letters_of(phrase.text)] for phrase in phrases}
        self._workers = {text: _workers_of(rule, quiet_commands) for text, rule in self.rules.items()}
        grammar = load_grammar(settings.commands) if settings.commands else None
        if grammar and (unknown := settings.intents.keys() - grammar.intents):
            raise SpeechseqError(
                f"there is an action for the intent {min(unknown)!r}, "
                f"but {settings.commands} has only {', '.join(grammar.intents)}"
            )
        self._intent_workers = {
            name: _workers_of(rule, quiet_commands) for name, rule in settings.intents.items()
        }
        self._saver = ClipSaver(settings.save_audio) if settings.save_audio else None
        if settings.adapt:
            AdaptationFile(settings.adapt_file).open()
        self.detector = WakeDetector(
            texts,
            sensitivity={text: rule.sensitivity for text, rule in self.rules.items()},
            recognizer=Recognizer(load())
            if needs_recognizer(phrases, settings.light, settings.then_transcribe)
            else None,
            light=settings.light,
            then_transcribe=settings.then_transcribe,
            pause=settings.pause,
            detectors=files,
            pronunciations=settings.pronunciations,
            commands=grammar,
            follow_up=settings.follow_up,
            adapt=settings.adapt,
            adapt_file=settings.adapt_file if settings.adapt else None,
        )
        self._deafness = Deafness(self.detector.pause, self.detector.resume)
        for text, rule in self.rules.items():
            if settings.deaf_during_action and settings.then_transcribe and rule.on == "both":
                _log.warning("A command after %r is heard only once the action on its wake has ended", text)

    def events(self, source: Source, is_stopped: Callable[[], bool]) -> Iterator[Event]:
        stream, phrase = self.detector.stream(), ""
        for event in Listening(lambda _: stream, source, SAMPLE_RATE, finals_follow_wakes=True):
            if isinstance(event, Wake):
                phrase = event.phrase
                if self._saver:
                    self._saver.save(event, stream)
            yield event
            if event.type == "final" and is_stopped():  # it may be half a command
                continue
            usual = "final" if self._settings.then_transcribe else "wake"
            payload = {**event.to_dict(), "phrase": phrase}
            if event.type == "final" and event.intent in self._intent_workers:
                self._act(self._settings.intents[event.intent], self._intent_workers[event.intent], payload)
            elif (self.rules[phrase].on or usual) in (event.type, "both"):
                self._act(self.rules[phrase], self._workers[phrase], payload)

    def wait_for_actions(self, is_stopped: Callable[[], bool]) -> None:
        """However long they take; but once we are told to stop, they get a moment and are then ended."""
        workers, deadline = self._all_workers(), float("inf")
        while (busy := [worker for worker in workers if worker.is_busy]) and time.monotonic() < deadline:
            if is_stopped():
                deadline = min(deadline, time.monotonic() + _GRACE_SECONDS)
            time.sleep(_POLL_SECONDS)
        for worker in busy:
            _log.warning("%s was ended before it had finished", worker.action)
        end_processes(self._close_workers())

    def kill_actions(self) -> None:
        """At once. A signal handler may call it."""
        end_processes(self._close_workers(), grace_seconds=0)

    def _close_workers(self) -> list[Process]:
        return [process for worker in self._all_workers() for process in worker.close()]

    def _all_workers(self) -> list[Worker]:
        return list(chain(*self._workers.values(), *self._intent_workers.values()))

    def _act(self, rule: Rule, workers: list[Worker], payload: Payload) -> None:
        for worker in workers:
            if self._settings.deaf_during_action:
                worker.submit(payload, self._deafness.hold(worker.action, rule.timeout))
            else:
                worker.submit(payload, lambda: None)


def reset_adaptation(settings: DaemonSettings) -> str:
    """Forgets what was learnt of its phrases, or of all if it has none, and says what went."""
    file = AdaptationFile(settings.adapt_file)
    count = file.forget(_by_letters(settings.rules) or None)
    return f"Forgot {count} {'call' if count == 1 else 'calls'} in {file.path}"


def _by_letters(rules: tuple[Rule, ...]) -> dict[str, Rule]:
    found: dict[str, Rule] = {}
    for rule in rules:
        text = read_detector(rule.detector).text if rule.detector else str(rule.text)
        earlier = found.setdefault(letters_of(text), rule)
        if vars(earlier) | {"text": rule.text, "detector": rule.detector} != vars(rule):
            raise SpeechseqError(f"the phrase {text!r} is given twice, with different settings")
    return found


def _workers_of(rule: Rule, quiet_commands: bool) -> list[Worker]:
    command = [Worker(Command(rule.run, quiet_commands, rule.timeout))] if rule.run else []
    return command + ([Worker(Webhook(rule.webhook, rule.headers, rule.timeout))] if rule.webhook else [])
