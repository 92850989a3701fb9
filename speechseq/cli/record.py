"""`speechseq record`."""

import itertools
import wave
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from speechseq.cli import console, options
from speechseq.errors import SpeechseqError

# A WAV file's sizes are 32 bits wide, which is 37 hours at our rate.
_LONGEST_SECONDS = 36 * 3600


def record(
    file: Annotated[Path, Argument(metavar="FILE.wav", help="Where to save the clip (16 kHz, mono).")],
    seconds: Annotated[
        float | None,
        Option(min=0.1, max=_LONGEST_SECONDS, help="Stop after this long.  [default: at Ctrl-C]"),
    ] = None,
    mic: options.Mic = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Save a clip from the microphone."""
    from speechseq.audio.samples import as_pcm
    from speechseq.audio.units import SAMPLE_RATE
    from speechseq.cli.live_input import choose_source, closing_on_interrupt

    if file.suffix.lower() != ".wav":
        raise SpeechseqError(f"{file}: clips are saved as WAV, so end the name in .wav")
    if file.exists() and not force:
        raise SpeechseqError(f"{file} exists; choose another name, or replace it with --force")
    microphone = choose_source(mic, None)
    wanted = round((seconds or _LONGEST_SECONDS) * SAMPLE_RATE)
    with closing_on_interrupt(microphone, "Recording"):
        blocks = iter(microphone)
        first = next(blocks)  # a device that cannot be opened must not cost the old file
        with file.open("wb") as output, wave.open(output, "wb") as clip:
            clip.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            for block in itertools.chain([first], blocks):
                clip.writeframes(as_pcm(block[: wanted - clip.tell()]))
                if clip.tell() == wanted:
                    microphone.close()
            console.say(f"Saved {clip.tell() / SAMPLE_RATE:.1f} s to {file}")
