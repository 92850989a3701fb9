"""`speechseq wake-enroll` and `speechseq wake-train`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from speechseq.cli.common import console, options
from speechseq.defaults import DEFAULT_BEAM, DEFAULT_MODEL
from speechseq.errors import AudioError, SpeechseqError
from speechseq.extras import require

if TYPE_CHECKING:
    from speechseq.batch.outputs import OutputFile
    from speechseq.wake.enrolment import Take

_TAKES, _TAKE_SECONDS = 4, 3
_MOST_SILENT_TAKES = 3
_MOST_ENROLLED, _MOST_TRAINED = 20, 500

Recordings = Annotated[
    list[Path] | None, Option(metavar="DIR|FILE", help="Recordings of the phrase, once in each file.")
]
Output = Annotated[
    Path | None, Option("--output", "-o", metavar="FILE", help="[default: named after the phrase]")
]


def wake_enroll(
    name: Annotated[str, Argument(metavar="NAME", help="The phrase as you write it, in any script.")],
    files: Annotated[
        list[Path] | None,
        Argument(metavar="FILE|DIR", help="Three to five recordings.  [default: record now]"),
    ] = None,
    recordings: Recordings = None,
    output: Output = None,
    force: options.Force = False,
    mic: options.Mic = None,
    pronounce: options.Pronounce = None,
    light: Annotated[bool, Option("--light", help="For 'wake --light': no download.")] = False,
    model: options.Model = DEFAULT_MODEL,
    device: options.Device = "auto",
    backend: options.Backend = "auto",
    threads: options.Threads = None,
) -> None:
    """Learn a name or a foreign word from a few recordings."""
    from speechseq.audio.microphone import find_input
    from speechseq.decoding.g2p import names_of
    from speechseq.wake.enrolment import FEWEST_RECORDINGS, enrolled
    from speechseq.wake.phrases import typed_phrase
    from speechseq.wake.second_stage import verifier_of
    from speechseq.wake.stored import description_of

    target, pronunciations = (
        _target(output, name, ".json", force),
        options.pairs("--pronounce", pronounce, "="),
    )
    takes = _read_takes([*(files or []), *(recordings or [])], _MOST_ENROLLED)
    if 0 < len(takes) < FEWEST_RECORDINGS:
        raise SpeechseqError(f"enrolment needs {FEWEST_RECORDINGS} recordings or more, and has {len(takes)}")
    # Whatever can fail does so before the user has spoken.
    for word in pronunciations:
        typed_phrase(word, pronunciations)
    if not takes:
        find_input(mic)
    pipeline = None if light else options.load_plain(model, device, backend, threads, DEFAULT_BEAM)
    ctc = verifier_of(pipeline.model, "learn a phrase") if pipeline else None
    phrase = enrolled(name, takes or _record_takes(name, mic), ctc, pronunciations)
    target.write(description_of(phrase))
    print("Sounds like:", ", ".join(f"/{names_of(sounds)}/" for sounds in phrase.pronunciations))
    print("Spelt like:", ", ".join(phrase.spellings))
    _say_how_to_use(target.path, light)


def wake_train(
    phrase: Annotated[str, Argument(metavar="PHRASE")],
    recordings: Recordings = None,
    background: Annotated[
        list[Path] | None, Option(metavar="DIR|FILE", help="Speech, noise or music without the phrase.")
    ] = None,
    output: Output = None,
    force: options.Force = False,
    pronounce: options.Pronounce = None,
    effort: Annotated[float, Option(min=0.02, max=2, help="Scales the data and the time spent.")] = 1.0,
) -> None:
    """Train a detector for one phrase, in a few minutes. Needs the train extra."""
    target, pronunciations = (
        _target(output, phrase, ".onnx", force),
        options.pairs("--pronounce", pronounce, "="),
    )
    takes, backgrounds = _read_takes(recordings or [], _MOST_TRAINED), _audio_files(background or [])
    require("train", "wake-train", only="torch")
    from speechseq.training.wake.trigger import train_trigger

    console.say(f"Training a detector for {phrase!r}.")
    with console.bar(log_without_terminal=True) as bar:
        trained = train_trigger(phrase, pronunciations, takes, backgrounds, effort, bar.update)
    target.write(trained.graph)
    print("Held out, in rooms and noise:")
    for line in trained.report:
        print(f"  {line}")
    _say_how_to_use(target.path, light=True)


def _target(output: Path | None, phrase: str, suffix: str, force: bool) -> "OutputFile":
    """Checked before the work, so that none is lost. Teaching takes effort, so an earlier result is kept."""
    from speechseq.batch.outputs import OutputFile
    from speechseq.wake.phrases import file_name_of

    name = file_name_of(phrase) + suffix
    return OutputFile(output / name if output and output.is_dir() else output or Path(name), force)


def _audio_files(paths: list[Path]) -> list[Path]:
    from speechseq.batch.naming import media_in

    found: list[Path] = []
    for path in paths:
        path.stat()
        if not (inside := media_in(path) if path.is_dir() else [path]):
            raise AudioError(f"{path} holds no audio files")
        found += inside
    return list(dict.fromkeys(found))


def _read_takes(paths: list[Path], most: int) -> list["Take"]:
    from speechseq.wake.enrolment import read_take

    if len(files := _audio_files(paths)) > most:
        raise SpeechseqError(f"give at most {most} recordings, not {len(files)}")
    return [read_take(file) for file in files]


def _record_takes(name: str, mic: str | None) -> list["Take"]:
    import numpy as np

    from speechseq.audio.microphone import Microphone
    from speechseq.wake.enrolment import Take, is_silent

    silent_in_a_row = 0
    takes: list[Take] = []
    blocks: list[np.ndarray] = []
    with Microphone(mic) as microphone:
        for block in microphone:
            if not blocks:
                console.say(f"Say {name!r} once ({len(takes) + 1} of {_TAKES})")
            blocks.append(block)
            # A take is not cut off in the middle of a word.
            samples = np.concatenate(blocks)
            seconds, tail = len(samples) / microphone.sample_rate, samples[-microphone.sample_rate // 2 :]
            if seconds >= _TAKE_SECONDS and (
                seconds >= 2 * _TAKE_SECONDS or np.ptp(tail) < np.ptp(samples) / 3
            ):
                take, blocks = Take(f"recording {len(takes) + 1}", samples), []
                silent_in_a_row = silent_in_a_row + 1 if is_silent(take) else 0
                if silent_in_a_row == _MOST_SILENT_TAKES:
                    raise AudioError("no phrase can be heard; check the microphone with 'speechseq doctor'")
                if silent_in_a_row:
                    console.say("Nothing was heard.")
                else:
                    takes.append(take)
            if len(takes) == _TAKES:
                break
    return takes


def _say_how_to_use(path: Path, light: bool) -> None:
    flags = [*(["--light"] if light else []), "--detector", str(path)]
    console.say(f"Saved. Listen for it with: speechseq wake {shlex.join(flags)}")
