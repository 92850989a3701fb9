"""The wake-word detector that users hold."""

import logging
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

from speechseq.audio.units import SAMPLE_RATE, frames_in
from speechseq.decoding.grammar.matching import CommandMatcher, CommandsPath, Grammar, load_grammar
from speechseq.defaults import DEFAULT_SENSITIVITY, DEFAULT_STEP, LONGEST_FOLLOW_UP_S, PauseChoice
from speechseq.errors import SpeechseqError
from speechseq.live.captions import Captioner
from speechseq.live.listening import Listening, Source
from speechseq.live.pause import Pause
from speechseq.live.stream import Listener, Stream
from speechseq.live.turn_options import TurnOptions
from speechseq.recognizer import Recognizer, load
from speechseq.wake import first_stage
from speechseq.wake.adaptation import Adaptation, Learner
from speechseq.wake.adaptation_file import AdaptationFile
from speechseq.wake.calibration import weakness
from speechseq.wake.command import CommandOptions, Commands
from speechseq.wake.phrases import Phrase, letters_of, spelt_out_words, typed_phrase, words_of
from speechseq.wake.second_stage import SecondStage, verifier_of
from speechseq.wake.spotter import Spotter
from speechseq.wake.stored import read_detector

MOST_PHRASES = 100
Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]
_log = logging.getLogger(__name__)


class WakeDetector:
    """Gives one `wake` event for each time one of the phrases is spoken.

    sensitivity: from 0 to 1, for all phrases or by phrase. Higher misses less and fires falsely more.
    recognizer: for the second stage. Without one the default is loaded, if it is needed.
    light: leave the second stage out.
    then_transcribe: follow each `wake` with one `final`, holding the words after the phrase.
    pause: the seconds of silence that end those words, or "auto".
    detectors: files from `wake-train` or `wake-enroll`. Each replaces a typed phrase of its name.
    pronunciations: for words that are not said as they are spelt: phonemes, or other words.
    commands: a YAML file of sentence templates. It implies `then_transcribe`, and adds `intent` and `slots`.
    follow_up: for so many seconds after a command, speech gives a `final` with no phrase. Pause the
        detector while you reply: the time starts again when it resumes. It implies `then_transcribe`.
    adapt: learn how its owner says each phrase, and so miss less. No audio is kept.
    adapt_file: where to keep that, in place of the user's state folder. It implies `adapt`.
    """

    def __init__(
        self,
        phrases: str | Iterable[str] = (),
        *,
        sensitivity: float | Mapping[str, float] = DEFAULT_SENSITIVITY,
        recognizer: Recognizer | None = None,
        light: bool = False,
        then_transcribe: bool = False,
        pause: PauseChoice | None = None,
        detectors: Paths = (),
        pronunciations: Mapping[str, str] | None = None,
        commands: CommandsPath | Grammar | None = None,
        follow_up: float = 0,
        adapt: bool = False,
        adapt_file: str | os.PathLike[str] | None = None,
    ) -> None:
        grammar = None if commands is None else load_grammar(commands)
        if not (isinstance(follow_up, int | float) and 0 <= follow_up <= LONGEST_FOLLOW_UP_S):
            raise SpeechseqError(
                f"follow_up must be from 0 to {LONGEST_FOLLOW_UP_S} seconds, not {follow_up!r:.40}"
            )
        then_transcribe = then_transcribe or grammar is not None or follow_up > 0
        if pause is not None and not then_transcribe:
            raise SpeechseqError("pause ends the command after a phrase, so it needs then_transcribe")
        turns = TurnOptions(pause)
        chosen = gather_phrases(phrases, detectors, pronunciations or {})
        self._sensitivities = _sensitivities(chosen, sensitivity)
        for warning in find_trouble(chosen, pronunciations or {}):
            _log.warning("%s", warning)
        self._adaptation = _open_adaptation(adapt, adapt_file, chosen)
        if recognizer is None and needs_recognizer(chosen, light, then_transcribe):
            recognizer = load(plain=True)
        self._pipeline = recognizer.pipeline if recognizer else None
        self._verifier = SecondStage(verifier_of(self._pipeline.model), chosen) if self._pipeline else None
        self._light, self._command_options = light, None
        if then_transcribe and self._verifier:
            matcher = CommandMatcher(grammar, self._verifier.model.vocabulary) if grammar else None
            self._command_options = CommandOptions(self._verifier, turns, matcher, frames_in(follow_up))
        self._pause = Pause()

    def stream(
        self, sample_rate: int = SAMPLE_RATE, *, step: float = DEFAULT_STEP, captions: bool = False
    ) -> Stream:
        """For audio that you feed yourself. With `captions`, their events come too, on the same clock."""
        commands = Commands(self._command_options) if self._command_options else None
        second_stage = None if self._light else self._verifier
        learner = Learner(self._adaptation) if self._adaptation else None
        listeners: list[Listener] = [Spotter(self._sensitivities, second_stage, commands, learner)]
        if captions:
            if self._pipeline is None:
                raise SpeechseqError("captions need a recognizer; give one to the WakeDetector")
            if commands:
                raise SpeechseqError("captions and then_transcribe both give finals; choose one")
            listeners.append(Captioner(self._pipeline, TurnOptions()))
        bands = self._pipeline.model.chunking.mel_bands if self._pipeline else first_stage.BANDS
        return Stream(listeners, bands, sample_rate, step, self._pause)

    def listen(
        self,
        source: Source,
        *,
        sample_rate: int | None = None,
        captions: bool = False,
        track: int | None = None,
    ) -> Listening:
        """For a microphone, a recording, or any iterable of blocks at `sample_rate`."""
        new_stream = partial(self.stream, captions=captions)
        return Listening(new_stream, source, sample_rate, track, finals_follow_wakes=not captions)

    def pause(self) -> None:
        """Go deaf, and forget what was heard. Safe from any thread."""
        self._pause.begin()

    def resume(self) -> None:
        self._pause.end()

    def reset_adaptation(self) -> None:
        """Forget what was learnt of its phrases, in the file too."""
        if self._adaptation is None:
            raise SpeechseqError("this detector does not adapt, so it has nothing to forget")
        self._adaptation.reset()


def gather_phrases(
    texts: str | Iterable[str], detectors: Paths, pronunciations: Mapping[str, str]
) -> list[Phrase]:
    """Checks each one, without the recogniser. Of two spellings of one phrase, the first is kept."""
    by_letters: dict[str, Phrase] = {}
    for path in [detectors] if isinstance(detectors, str | os.PathLike) else detectors:
        phrase = read_detector(Path(os.path.expanduser(path)))  # noqa: PTH111
        if by_letters.setdefault(letters_of(phrase.text), phrase) is not phrase:
            raise SpeechseqError(f"{path} is a second detector for {phrase.text!r}; give only one")
    for text in [texts] if isinstance(texts, str) else texts:
        if letters_of(text) not in by_letters:
            by_letters[letters_of(text)] = typed_phrase(text, pronunciations)
        if len(by_letters) > MOST_PHRASES:
            raise SpeechseqError(f"a detector takes at most {MOST_PHRASES} phrases")
    if not by_letters:
        raise SpeechseqError("give at least one phrase")
    return list(by_letters.values())


def needs_recognizer(phrases: Iterable[Phrase], light: bool, then_transcribe: bool) -> bool:
    return then_transcribe or not (light or all(phrase.head for phrase in phrases))


def find_trouble(phrases: list[Phrase], pronunciations: Mapping[str, str]) -> Iterator[str]:
    words = {phrase: words_of(phrase.text) for phrase in phrases}
    for phrase in phrases:
        if not phrase.head and (reason := weakness(phrase)):
            yield f"{phrase.text!r} is {reason}"
        for other in phrases:
            if other is not phrase and words[phrase][: len(words[other])] == words[other]:
                yield f"{phrase.text!r} begins with {other.text!r}, which will fire in its place"
    used = {word for phrase in phrases for word, _ in spelt_out_words(phrase.text, pronunciations)}
    for word in pronunciations:
        if letters_of(word) not in used:
            yield f"There is a pronunciation for {word!r}, which is in none of the phrases"


def _open_adaptation(
    adapt: bool, path: str | os.PathLike[str] | None, phrases: list[Phrase]
) -> Adaptation | None:
    if isinstance(adapt, str | os.PathLike):
        raise SpeechseqError("adapt must be True or False; give a file as adapt_file")
    if not adapt and path is None:
        return None
    for phrase in phrases:
        if phrase.head:
            _log.warning("%r has a trained detector, which does not adapt", phrase.text)
    return Adaptation(AdaptationFile(path), phrases)


def _sensitivities(phrases: list[Phrase], given: float | Mapping[str, float]) -> dict[Phrase, float]:
    by_letters = {letters_of(phrase.text): phrase for phrase in phrases}
    result = dict.fromkeys(phrases, DEFAULT_SENSITIVITY)
    for text, value in given.items() if isinstance(given, Mapping) else ((p.text, given) for p in phrases):
        if letters_of(text) not in by_letters:
            raise SpeechseqError(f"there is a sensitivity for {text!r}, which is not one of the phrases")
        if not 0 <= value <= 1:
            raise SpeechseqError(f"sensitivity must be from 0 to 1, not {value}")
        result[by_letters[letters_of(text)]] = value
    return result
