"""`speechseq wake`."""

import logging
import math
import signal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Argument, Option

from speechseq.cli.common import console, options
from speechseq.cli.listen import describe_final, print_as_json
from speechseq.defaults import DEFAULT_BEAM, DEFAULT_MODEL, Trigger
from speechseq.errors import SpeechseqError
from speechseq.live.events import Event, Final, Wake

Value = TypeVar("Value")


def wake(
    phrases: Annotated[
        list[str] | None, Argument(metavar="PHRASE", help='Quote each one: "hey computer".')
    ] = None,
    mic: options.Mic = None,
    file: options.Input = None,
    track: options.Track = None,
    as_json: options.Json = False,
    sensitivity: Annotated[
        float | None, Option(min=0, max=1, help="Higher misses less and fires falsely more.  [default: 0.5]")
    ] = None,
    then_transcribe: Annotated[
        bool, Option("--then-transcribe", help="Also give the words that follow the phrase.")
    ] = False,
    pause: options.Pause = None,
    commands: options.Commands = None,
    follow_up: Annotated[
        float | None,
        Option(metavar="SECONDS", help="For so long after a command, the next needs no phrase."),
    ] = None,
    run: Annotated[
        str | None,
        Option(
            metavar="CMD", help="A shell command. It gets the event in $SPEECHSEQ_* and on standard input."
        ),
    ] = None,
    webhook: Annotated[str | None, Option(metavar="URL", help="Post the event here, as JSON.")] = None,
    header: Annotated[list[str] | None, Option(metavar="'NAME: VALUE'", help="For the webhook.")] = None,
    on: Annotated[
        Trigger | None, Option(help="When to act.  [default: final with --then-transcribe, else wake]")
    ] = None,
    timeout: Annotated[
        float | None,
        Option(
            min=0.001,
            max=86_400,
            metavar="SECONDS",
            help="End an action after this long.  [default: 10 for a webhook, never for a command]",
        ),
    ] = None,
    deaf_during_action: Annotated[
        bool,
        Option("--deaf-during-action", help="Hear nothing while an action runs, up to --timeout or 30 s."),
    ] = False,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="TOML, with a sensitivity and an action for each phrase.")
    ] = None,
    detector: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A phrase from wake-train or wake-enroll.")
    ] = None,
    pronounce: options.Pronounce = None,
    light: Annotated[
        bool, Option("--light", help="The small network alone: no download, little memory, more misses.")
    ] = False,
    adapt: Annotated[
        bool, Option("--adapt", help="Learn how you say each phrase, and miss less. It keeps no audio.")
    ] = False,
    adapt_file: Annotated[
        Path | None,
        Option(metavar="FILE", help="Adapt, and keep what is learnt here.  [default: in your state folder]"),
    ] = None,
    adapt_reset: Annotated[
        bool, Option("--adapt-reset", help="Forget what was learnt of the phrases, or of all, and exit.")
    ] = False,
    explain: Annotated[
        bool,
        Option("--explain", help="Show matches and near misses, and why a command was taken or refused."),
    ] = False,
    save_audio: Annotated[Path | None, Option(metavar="DIR", help="Keep a clip of each wake.")] = None,
    plain: options.Plain = False,
    beam: options.Beam = DEFAULT_BEAM,
    model: options.Model = DEFAULT_MODEL,
    device: options.Device = "auto",
    backend: options.Backend = "auto",
    threads: Annotated[
        int | None, Option(min=1, max=256, help="CPU threads.  [default: 1, or all to transcribe commands]")
    ] = None,
) -> None:
    """Print a line, or act, each time a typed phrase is spoken."""
    from speechseq.cli.common.background_output import printing_in_background
    from speechseq.cli.common.live_input import FileInput, choose_source, closing_on_interrupt
    from speechseq.live.turn_options import parse_pause
    from speechseq.wake.daemon.actions import checked_headers, checked_url
    from speechseq.wake.daemon.config import settings_of
    from speechseq.wake.daemon.daemon import Daemon, reset_adaptation
    from speechseq.wake.spotter import explanations

    if timeout is not None and math.isnan(timeout):
        raise SpeechseqError("--timeout must be a number of seconds")
    flags = {
        "sensitivity": sensitivity,
        "run": run,
        "webhook": webhook and _checked("--webhook", checked_url, webhook),
        "headers": header and _checked("--header", checked_headers, options.pairs("--header", header, ":")),
        "on": on,
        "timeout": timeout,
        "pronunciations": options.pairs("--pronounce", pronounce, "="),
        "light": light or None,
        "then_transcribe": then_transcribe or None,
        "pause": parse_pause(pause),
        "commands": commands,
        "follow_up": follow_up,
        "deaf_during_action": deaf_during_action or None,
        "save_audio": save_audio,
        "adapt": adapt or adapt_file is not None or None,
        "adapt_file": adapt_file,
    }
    given = {key: value for key, value in flags.items() if value is not None}
    settings = settings_of(config, given, phrases or [], detector or [])
    if adapt_reset:
        print(console.printable(reset_adaptation(settings)))
        return
    if not settings.rules:
        raise SpeechseqError('give a phrase, as in: speechseq wake "hey computer"')
    source = choose_source(mic or (settings.mic if file is None else None), file, reopen=True, track=track)
    # A file is read faster than an action runs, so deafness would skip a random part of it.
    if isinstance(source, FileInput) and not source.is_pipe:
        settings = replace(settings, deaf_during_action=False)
    if explain:
        explanations.setLevel(logging.DEBUG)
        if settings.commands:
            options.explain_commands(settings.commands)
    # A check on one thread takes a quarter less processor time. Only a command is worth more.
    threads = threads or (None if settings.then_transcribe else 1)
    daemon = Daemon(settings, lambda: options.load_plain(model, device, backend, threads, beam), as_json)

    def stop() -> None:
        interrupted.set()
        source.close()

    with (
        _before_fatal_signals(daemon.kill_actions),
        closing_on_interrupt(source, f"Listening for {' or '.join(map(repr, daemon.rules))}") as interrupted,
        printing_in_background(interrupted.is_set, stop=stop),
    ):
        try:
            (print_as_json if as_json else _print_plainly)(daemon.events(source, interrupted.is_set))
        finally:
            daemon.wait_for_actions(interrupted.is_set)


@contextmanager
def _before_fatal_signals(clean_up: Callable[[], None]) -> Iterator[None]:
    """A second Ctrl-C or SIGTERM ends us at once. Actions have sessions of their own, and would live on."""

    def die(number: int, _: object) -> None:
        clean_up()
        if number == signal.SIGINT:
            raise KeyboardInterrupt
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    names = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT")
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    previous = {n: signal.signal(n, die) for n in numbers if signal.getsignal(n) != signal.SIG_IGN}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


def _checked(flag: str, check: Callable[[Value], object], value: Value) -> object:
    try:
        return check(value)
    except SpeechseqError as error:
        raise SpeechseqError(f"{flag} {error}") from error


def _print_plainly(events: Iterable[Event]) -> None:
    for event in events:
        if isinstance(event, Wake):
            print(f"{console.printable(event.phrase)}  ({event.start:.2f} s, score {event.score:.2f})")
        elif isinstance(event, Final):
            print(f"  {describe_final(event) or '(no command)'}")
