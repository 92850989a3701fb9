"""`speechseq align`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from speechseq import defaults
from speechseq.cli.common import console, options, output
from speechseq.errors import SpeechseqError
from speechseq.files import STDIN


def align(
    audio: Annotated[Path, Argument(metavar="AUDIO", help="Audio or video, or - for standard input.")],
    text: Annotated[Path, Argument(metavar="TEXT", help="A text file with what is said.")],
    format: output.Format = "srt",
    folder: output.Folder = None,
    force: options.Force = False,
    track: options.Track = None,
    max_line_width: output.LineWidth = defaults.DEFAULT_LINE_WIDTH,
    max_line_count: output.LineCount = defaults.DEFAULT_LINE_COUNT,
    max_cue_seconds: output.CueSeconds = defaults.DEFAULT_CUE_SECONDS,
    max_cps: output.CharactersPerSecond = defaults.DEFAULT_CPS,
    model: options.Model = defaults.DEFAULT_MODEL,
    device: options.Device = "auto",
    backend: options.Backend = "auto",
    threads: options.Threads = None,
) -> None:
    """Give word times and subtitles to a text that you have."""
    from speechseq.audio.decoding import AudioFile
    from speechseq.batch.archive import Archive
    from speechseq.formats.cues import Layout
    from speechseq.formats.writers import written
    from speechseq.pipeline.aligning import align_recording
    from speechseq.text.script import read_script, script_words

    formats = output.formats_of(format, folder, has_speakers=False)
    layout = Layout(max_line_width, max_line_count, max_cue_seconds, max_cps)
    script = script_words(typed := read_script(text))
    if audio != STDIN:
        audio.stat()  # before a model is loaded
    recording = AudioFile(console.standard_input() if audio == STDIN else audio, track=track)
    archive = None
    if folder:
        archive = Archive(folder, [audio], formats, layout)
        # As with talk.mp3 and talk.txt in the output folder.
        kept = [
            f for f, path in zip(formats, archive.targets(audio), strict=True) if not _is_same(path, text)
        ]
        if not kept:
            raise SpeechseqError(f"the result would replace {text}; give -o another folder")
        archive = Archive(folder, [audio], kept, layout, force=force, texts=[typed])
    ctc = options.load_plain(model, device, backend, threads, beam=1).model.ctc("align")
    with console.bar() as bar:
        transcript = align_recording(ctc, recording, script, bar.update)
    if archive:
        archive.write(audio, transcript)
    else:
        print(written(transcript, formats[0], layout), end="")


def _is_same(target: Path, text: Path) -> bool:
    return target.exists() and target.samefile(text)
