"""`speechseq doctor`."""

import math
from collections.abc import Callable

from typer import Exit

from speechseq.cli.common import console, options
from speechseq.defaults import DEFAULT_MODEL
from speechseq.errors import AudioError, DeviceError, SpeechseqError

_LISTEN_SECONDS = 2


def doctor(mic: options.Mic = None) -> None:
    """Check the microphone, the GPU, the model cache and typing."""
    checks: dict[str, Callable[[], str]] = {
        "PortAudio": _portaudio,
        "microphone": lambda: _input_level(mic),
        "providers": _providers,
        "GPU": _gpu,
        "model cache": _cache,
    }
    healthy = True
    for name, check in checks.items():
        try:
            print(f"ok       {name}: {console.printable(check())}")
        except SpeechseqError as error:
            print(f"PROBLEM  {name}: {console.printable(error)}")
            healthy = False
    try:
        print(f"ok       typing: {_typing()}")
    except SpeechseqError as error:  # no problem for those who do not dictate
        print(f"note     typing, for dictate: {console.printable(error)}")
    if not healthy:
        raise Exit(1)


def _portaudio() -> str:
    from speechseq.audio.microphone import portaudio

    return str(portaudio().get_portaudio_version()[1])


def _input_level(mic: str | None) -> str:
    from speechseq.audio.microphone import Microphone, find_input

    name, microphone = find_input(mic).name, Microphone(mic)
    console.say(f"Say something for {_LISTEN_SECONDS} seconds...")
    peak, heard = 0.0, 0
    for block in microphone:
        peak, heard = max(peak, float(abs(block).max(initial=0))), heard + len(block)
        if heard >= _LISTEN_SECONDS * microphone.sample_rate:
            microphone.close()
    if peak == 0:
        raise AudioError(f"{name!r} gives only silence; unmute it, and let this terminal use the microphone")
    decibels = 20 * math.log10(peak)
    advice = "; it clips, so turn it down" if decibels > -0.1 else "; that is faint" if decibels < -50 else ""
    return f"{name!r} peaks at {decibels:.0f} dBFS{advice}"


def _providers() -> str:
    from speechseq.runtime.devices import onnxruntime_builds

    if len(onnxruntime_builds()) > 1:
        raise DeviceError("onnxruntime and onnxruntime-gpu overwrite each other; keep one (see docs/gpu.md)")
    try:
        import onnxruntime

        return (
            f"ONNX Runtime {onnxruntime.__version__} has {', '.join(onnxruntime.get_available_providers())}"
        )
    except (ImportError, AttributeError) as error:  # removing one build takes the other's files along
        raise DeviceError(f"ONNX Runtime is broken ({error}); install it again") from error


def _gpu() -> str:
    from speechseq.runtime import devices

    if not devices.nvidia_card_present():
        return "no NVIDIA card, so the CPU is used"
    from speechseq.models.gpu_check import check_gpu

    return check_gpu(DEFAULT_MODEL)


def _typing() -> str:
    from speechseq.dictation.desktop.clipboard import check_clipboard
    from speechseq.dictation.desktop.systems import can_watch_keys, open_keyboard

    (keyboard := open_keyboard()).close()
    report = f"{keyboard.name}; {'a key' if can_watch_keys() else 'only --toggle'} can start a dictation"
    try:
        check_clipboard()
    except SpeechseqError as error:
        return f"{report}; {error}"
    return f"{report}; the clipboard can be used"


def _cache() -> str:
    from speechseq.store import cache as store
    from speechseq.store.disk import cache_folder
    from speechseq.store.folder import ModelFolder

    folders = [ModelFolder.open(path) for path in store.entries()]
    if not folders:
        return f"{cache_folder()} is empty; the first run will download {DEFAULT_MODEL}"
    names = ", ".join(f"{folder.source} ({folder.precision})" for folder in folders)
    return f"{cache_folder()} has {names}"
