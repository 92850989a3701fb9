"""The errors that the library raises. Each message is one line, written for the end user."""


class SpeechseqError(Exception):
    """Base of all our errors. Raised itself for an option that cannot be honoured."""


class AudioError(SpeechseqError):
    """Audio could not be read, from a file, an array or a microphone."""


class ModelError(SpeechseqError):
    """A model could not be found, fetched, converted or loaded."""


class UnreadLanguageError(ModelError, AudioError):
    """The model for a recording's language cannot be had. Other recordings of a batch can still be read."""


class DeviceError(SpeechseqError):
    """The compute device that was asked for cannot be used."""


def cause_of(error: BaseException) -> str:
    """Another library's error as one line, for the end of one of our messages."""
    text = str(getattr(error, "strerror", None) or error).strip()
    return text.splitlines()[0] if text else type(error).__name__
