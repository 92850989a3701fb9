"""`speechseq record`."""

import itertools
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from speechseq.cli.common import console, options
from speechseq.errors import SpeechseqError

# A WAV file's sizes are 32 bits wide, which is 37 hours at our rate.
_LONGEST_SECONDS = 36 * 3600


def record(
    file: Annotated[
        Path | None, Argument(metavar="FILE.wav", help="Where to save the clip (16 kHz, mono).")
    ] = None,
    seconds: Annotated[
        float | None,
        Option(min=0.1, max=_LONGEST_SECONDS, help="Stop after this long.  [default: at Ctrl-C]"),
    ] = None,
    mic: options.Mic = None,
    force: options.Force = False,
    prompts: Annotated[
        Path | None, Option(metavar="FILE", help="Record a reading of each line, for 'speechseq train'.")
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FOLDER", help="For the readings.  [default: readings]")
    ] = None,
) -> None:
    """Record a clip, or your readings of some prompts."""
    if prompts:
        if file or seconds or force:
            raise SpeechseqError(
                "--prompts saves into -o FOLDER, and takes no FILE.wav, --seconds or --force"
            )
        from speechseq.cli.common.prompting import collect

        collect(prompts, output or Path("readings"), mic)
    elif file and not output:
        _record_clip(file, seconds, mic, force)
    else:
        raise SpeechseqError("give either FILE.wav, or --prompts FILE and -o FOLDER")


def _record_clip(file: Path, seconds: float | None, mic: str | None, force: bool) -> None:
    from speechseq.audio.samples import as_pcm
    from speechseq.audio.units import SAMPLE_RATE
    from speechseq.audio.wav import wav_writer
    from speechseq.batch.outputs import OutputFile
    from speechseq.cli.common.live_input import choose_source, closing_on_interrupt

    if file.suffix.lower() != ".wav":
        raise SpeechseqError(f"{file}: clips are saved as WAV, so end the name in .wav")
    target = OutputFile(file, force)
    microphone = choose_source(mic, None)
    wanted = round((seconds or _LONGEST_SECONDS) * SAMPLE_RATE)
    with closing_on_interrupt(microphone, "Recording"):
        blocks = iter(microphone)
        first = next(blocks)  # a device that cannot be opened must not cost the old file
        with target.open() as output, wav_writer(output) as clip:
            for block in itertools.chain([first], blocks):
                clip.writeframes(as_pcm(block[: wanted - clip.tell()]))
                if clip.tell() == wanted:
                    microphone.close()
            console.say(f"Saved {clip.tell() / SAMPLE_RATE:.1f} s to {file}")
