"""`speechseq listen`."""

import json
import sys
from collections.abc import Iterable
from typing import Annotated

from rich.console import Console
from rich.live import Live
from rich.text import Text
from typer import Option

from speechseq.cli.common import console, options
from speechseq.cli.common.recognition import Recognition, with_recognition
from speechseq.defaults import DEFAULT_THRESHOLD, Eagerness
from speechseq.live.events import Commit, Event, Final, Partial


@with_recognition
def listen(
    mic: options.Mic = None,
    file: options.Input = None,
    track: options.Track = None,
    as_json: options.Json = False,
    pause: options.Pause = None,
    eagerness: Annotated[Eagerness, Option(help="How soon --pause auto ends a turn.")] = "medium",
    threshold: Annotated[
        float, Option(min=0, max=1, help="Higher needs surer and louder speech, as in a room with others.")
    ] = DEFAULT_THRESHOLD,
    no_partials: Annotated[
        bool, Option("--no-partials", help="Only finals, at a fraction of the cost.")
    ] = False,
    activity: Annotated[
        bool, Option("--activity", help="Add speech_start and speech_end to the JSON events.")
    ] = False,
    reopen: Annotated[
        bool, Option("--reopen", help="Wait for a microphone that is lost, and go on.")
    ] = False,
    commands: options.Commands = None,
    explain: options.Explain = False,
    *,
    recognition: Recognition,
) -> None:
    """Print speech as it is spoken. SIGUSR1 pauses it, and SIGUSR2 resumes."""
    from speechseq.audio.units import SAMPLE_RATE
    from speechseq.cli.common.live_input import choose_source, closing_on_interrupt, pausing_on_signals
    from speechseq.decoding.grammar.matching import load_grammar
    from speechseq.languages import code_of
    from speechseq.live.turn_options import TurnOptions, parse_pause
    from speechseq.recognizer import Recognizer

    if explain:
        options.explain_commands(commands)
    turns = TurnOptions(parse_pause(pause), threshold, eagerness)
    grammar = load_grammar(commands) if commands else None
    source = choose_source(mic, file, reopen, track=track, language=code_of(recognition.language))
    with pausing_on_signals() as obey_signals:
        events = Recognizer(recognition.load()).listen(
            source,
            sample_rate=SAMPLE_RATE,
            pause=turns.pause,
            threshold=threshold,
            eagerness=eagerness,
            partials=not no_partials,
            activity=activity,
            commands=grammar,
        )
        obey_signals(events)
        with closing_on_interrupt(source, "Listening"):
            (print_as_json if as_json else _print_as_text)(events)


def _print_as_text(events: Iterable[Event]) -> None:
    if sys.stdout.isatty():
        show_captions(events, Console(highlight=False))
        return
    for event in events:
        if isinstance(event, Final) and event.text:
            print(describe_final(event))


def describe_final(final: Final) -> str:
    if final.intent is None:
        return final.text
    return console.printable(f"{final.text}  -> {final.intent} {json.dumps(final.slots, ensure_ascii=False)}")


def print_as_json(events: Iterable[Event]) -> None:
    for event in events:
        print(json.dumps(event.to_dict(), ensure_ascii=False))


def show_captions(events: Iterable[Event], terminal: Console) -> None:
    """Finals scroll up; below them the open utterance is redrawn, with what may still change dimmed."""
    committed: list[tuple[str, float]] = []
    guess: list[str] = []
    with Live(console=terminal, auto_refresh=False, transient=True) as line:
        for event in events:
            if isinstance(event, Commit):
                committed += [(word.word, word.start) for word in event.words]
            elif isinstance(event, Partial):
                guess = event.text.split()
            elif isinstance(event, Final):
                # In speech that never pauses, commits are already past the final's end.
                committed, guess = [(word, start) for word, start in committed if start >= event.end], []
            shown = Text.assemble(
                "".join(f"{word} " for word, _ in committed), (" ".join(guess[len(committed) :]), "dim")
            )
            line.update(shown, refresh=True)
            if isinstance(event, Final) and event.text:
                terminal.print(Text(describe_final(event)))
