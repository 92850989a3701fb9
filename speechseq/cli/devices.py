"""`speechseq devices`."""

from speechseq.cli.common import console


def devices() -> None:
    """List the microphones; * marks the default."""
    from speechseq.audio.microphone import input_devices

    for device in input_devices():
        mark = "*" if device.is_default else " "
        name = console.printable(device.name)
        print(f"{mark} {device.number:2}  {name}  ({device.rate} Hz, {device.channels} channels)")
