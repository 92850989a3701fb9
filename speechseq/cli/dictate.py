"""`speechseq dictate`."""

from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from speechseq import defaults
from speechseq.cli.common import console, options
from speechseq.cli.common.recognition import Recognition, with_recognition
from speechseq.errors import AudioError, SpeechseqError

if TYPE_CHECKING:
    from collections.abc import Callable

    from speechseq.audio.microphone import InputDevice
    from speechseq.dictation.dictation import Dictator
    from speechseq.dictation.outputs import TextOutput


@dataclass(frozen=True)
class _WithoutFillers(Recognition):
    fillers: Annotated[defaults.Fillers, Option(help="keep types um, uh and stuttered repeats.")] = "drop"


@with_recognition
def dictate(
    key: Annotated[
        str | None,
        Option(
            metavar="KEY|none",
            help=f"Hold it, or tap it to start and to stop.  [default: {defaults.DICTATION_KEY}]",
        ),
    ] = None,
    via: Annotated[defaults.Via, Option(help="Type the text, paste it, or only copy it.")] = "keys",
    to_stdout: Annotated[bool, Option("--print", help="Print the finished text, and type nothing.")] = False,
    feedback: Annotated[defaults.Feedback, Option(help="What shows that the microphone is open.")] = "sound",
    replace: Annotated[
        list[str] | None, Option(metavar="SAID=WRITTEN", help="Write this for that. Repeat for more.")
    ] = None,
    replacements: Annotated[Path | None, Option(metavar="FILE", help="The same, in a TOML file.")] = None,
    toggle: Annotated[bool, Option("--toggle", help="Tell the running dictate to start or stop.")] = False,
    start: Annotated[bool, Option("--start", help="Tell it to start.")] = False,
    stop: Annotated[bool, Option("--stop", help="Tell it to stop.")] = False,
    cancel: Annotated[
        bool, Option("--cancel", help="Tell it to drop this dictation, as Escape does.")
    ] = False,
    again: Annotated[bool, Option("--again", help="Have its last dictation again.")] = False,
    mic: options.Mic = None,
    file: options.Input = None,
    *,
    recognition: _WithoutFillers,
) -> None:
    """Type what is said into the focused window."""
    asked = {"toggle": toggle, "start": start, "stop": stop, "cancel": cancel, "again": again}
    if requests := [name for name, is_asked in asked.items() if is_asked]:
        given = (key, replace, replacements, mic, file, to_stdout and not again)
        if requests[1:] or any(given) or (via, feedback, recognition) != ("keys", "sound", _WithoutFillers()):
            raise SpeechseqError(
                f"--{requests[0]} only tells the running dictate; give that the other options"
            )
        _request("last" if to_stdout else requests[0])
        return
    if to_stdout and via != "keys":
        raise SpeechseqError("give --print or --via, not both")

    from speechseq.cli.common.live_input import choose_source, closing_on_interrupt
    from speechseq.dictation.dictation import Dictator
    from speechseq.dictation.outputs import TextOutput, open_output
    from speechseq.dictation.replacements import read_replacements
    from speechseq.dictation.service import Typist

    own = read_replacements(replacements, options.pairs("--replace", replace, "="))
    source = None if file is None else choose_source(mic, file)

    def load() -> Dictator:
        return Dictator(recognition.load(), own)

    with closing(TextOutput(_print) if to_stdout else open_output(via)) as output:
        if source is None:
            _serve(load, output, _choose_microphone(mic), key, feedback)
        else:
            dictator = load()
            with closing_on_interrupt(source, "Listening"):
                Typist(output).write(dictator, source)


def _request(request: str) -> None:
    from speechseq.dictation.control import send

    if answer := send(request):
        _print(answer)


def _print(text: str) -> None:
    print(text, end="" if text.endswith("\n") else "\n")


def _choose_microphone(mic: str | None) -> "InputDevice | str | None":
    from speechseq.audio.microphone import find_input, portaudio

    portaudio()
    if mic and mic.strip().isdigit():
        return find_input(mic)
    try:
        find_input(mic)
    except AudioError as error:
        console.say(f"For now, {error}. Each dictation looks again.")
    return mic


def _serve(
    load: "Callable[[], Dictator]",
    output: "TextOutput",
    mic: "InputDevice | str | None",
    key: str | None,
    feedback: defaults.Feedback,
) -> None:
    from speechseq.audio.microphone import PluggedMicrophone
    from speechseq.cli.common.live_input import closing_on_interrupt
    from speechseq.dictation.control import serving
    from speechseq.dictation.desktop.indicator import Indicator
    from speechseq.dictation.desktop.keyboard import parse_key
    from speechseq.dictation.desktop.systems import can_watch_keys, watch_key
    from speechseq.dictation.service import Service

    key = key or (defaults.DICTATION_KEY if can_watch_keys() else "none")
    service = Service(lambda: PluggedMicrophone(mic), output, Indicator(feedback))
    with ExitStack() as stack:
        stack.enter_context(closing(service.recorder))
        stack.enter_context(serving(service.answer))
        how = "'speechseq dictate --toggle' starts and stops"
        if key.lower() != "none":
            stack.enter_context(closing(watch_key(parse_key(key), service.recorder)))
            how = f"Hold {key} and speak, or tap it to start and to stop"
        dictator = load()
        with closing_on_interrupt(service, "Ready"):
            console.say(f"Ready. {how}. Press Ctrl-C to end.")
            service.run(dictator)
