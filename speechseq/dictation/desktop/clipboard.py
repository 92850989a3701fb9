"""The clipboard, through pyperclip."""

from speechseq.errors import SpeechseqError, cause_of
from speechseq.extras import require


def check_clipboard() -> None:
    require("dictate", "the clipboard")
    import pyperclip

    if not pyperclip.determine_clipboard()[0]:
        raise SpeechseqError("the clipboard needs xclip on X11, or wl-clipboard on Wayland")


def copy(text: str) -> None:
    require("dictate", "the clipboard")
    import pyperclip

    try:
        pyperclip.copy(text)
    except (pyperclip.PyperclipException, OSError) as error:
        raise SpeechseqError(f"the clipboard cannot be set: {cause_of(error)}") from error
