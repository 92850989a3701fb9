"""`speechseq wake`."""

from typing import Annotated

from typer import Argument, Option

from speechseq.cli import console, options
from speechseq.cli.listen import print_as_json
from speechseq.defaults import DEFAULT_BEAM, DEFAULT_MODEL, DEFAULT_SENSITIVITY
from speechseq.live.events import Wake


def wake(
    phrases: Annotated[list[str], Argument(metavar="PHRASE...", help='Quote each one: "hey computer".')],
    mic: options.Mic = None,
    file: options.Input = None,
    as_json: options.Json = False,
    sensitivity: Annotated[
        float, Option(min=0, max=1, help="Higher misses less and fires falsely more.")
    ] = DEFAULT_SENSITIVITY,
    model: options.Model = DEFAULT_MODEL,
    device: options.Device = "auto",
    backend: options.Backend = "auto",
    threads: options.Threads = None,
) -> None:
    """Print a line each time a typed phrase is spoken."""
    from speechseq.audio.units import SAMPLE_RATE
    from speechseq.cli.live_input import choose_source, closing_on_interrupt
    from speechseq.wake.detector import WakeDetector, distinct_phrases

    phrases = distinct_phrases(phrases)
    source = choose_source(mic, file)
    recognizer = options.load_recognizer(model, device, backend, threads, DEFAULT_BEAM)
    detector = WakeDetector(phrases, sensitivity=sensitivity, recognizer=recognizer)
    with closing_on_interrupt(source, f"Listening for {' or '.join(map(repr, phrases))}"):
        events = detector.listen(source, sample_rate=SAMPLE_RATE)
        if as_json:
            print_as_json(events)
            return
        for event in events:
            if isinstance(event, Wake):
                print(f"{console.printable(event.phrase)}  ({event.start:.2f} s, score {event.score:.2f})")
