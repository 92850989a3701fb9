"""A small voice assistant. Say "hey computer", and then "set a pasta timer for ten minutes".

It keeps timers, and answers "how long is left" and "what time is it". For 5 s after a reply, the next
sentence needs no "hey computer".
Its sentences are in commands.yaml, and need the commands extra. It speaks through espeak-ng, if installed.
All else, such as the lights, goes to Home Assistant: set HASS_TOKEN to a long-lived access token, and
HASS_URL to its address, with the http://. An argument names a recording to use in place of the microphone.
With the system's echo canceller on (docs/wake.md), set ECHO_CANCELLED=1, and the phrase interrupts a reply.
"""

import difflib
import json
import math
import os
import shutil
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path
from typing import Any, NamedTuple

import speechseq

RECORDING = sys.argv[1] if sys.argv[1:] else None
CAN_BE_INTERRUPTED = os.environ.get("ECHO_CANCELLED") == "1"
HASS_URL, HASS_TOKEN = os.environ.get("HASS_URL", ""), os.environ.get("HASS_TOKEN", "")
if (HASS_URL or HASS_TOKEN) and not (HASS_URL.startswith(("http://", "https://")) and HASS_TOKEN):
    sys.exit(__doc__)

FOLLOW_UP_SECONDS = 5
UNIT_SECONDS = {"day": 86400, "hour": 3600, "minute": 60, "second": 1}


class Timer(NamedTuple):
    name: str
    seconds: int
    ends_at: float
    thread: threading.Timer


detector = speechseq.WakeDetector(
    ["hey computer"],
    commands=Path(__file__).with_name("commands.yaml"),
    follow_up=0 if CAN_BE_INTERRUPTED else FOLLOW_UP_SECONDS,  # some of a reply may get past the canceller
)
timers: list[Timer] = []
voices: list[subprocess.Popen[bytes]] = []
speaking = threading.Lock()


def hush() -> None:
    while voices:
        voices[-1].terminate()
        voices.pop().wait()


def say(text: str) -> None:
    with speaking:
        print(text, flush=True)
        if RECORDING or not shutil.which("espeak-ng"):
            return
        if CAN_BE_INTERRUPTED:
            hush()
            voices.append(subprocess.Popen(["espeak-ng", "--", text]))
        else:
            detector.pause()  # or it would hear itself
            subprocess.run(["espeak-ng", "--stdin"], input=text.encode(), check=False)
            detector.resume()


def ask_home_assistant(command: str) -> str:
    request = urllib.request.Request(
        HASS_URL.rstrip("/") + "/api/conversation/process",
        json.dumps({"text": command, "language": "en"}).encode(),
        {"Authorization": f"Bearer {HASS_TOKEN}", "Content-Type": "application/json"},
    )
    try:
        with urllib.request.urlopen(request, timeout=20) as reply:
            speech = json.load(reply)["response"]["speech"]
    except (OSError, ValueError, KeyError) as error:
        return f"Home Assistant did not answer: {error}"
    return str(speech.get("plain", {}).get("speech", "Done."))


def count_seconds(slots: dict[str, Any]) -> int:
    first = (slots["amount"] + slots.get("fraction", 0)) * UNIT_SECONDS[slots["unit"]]
    seconds: float = first + 60 * slots.get("minutes", 0) + slots.get("seconds", 0)
    return math.ceil(seconds)


def describe_duration(seconds: int) -> str:
    parts = []
    for unit, size in UNIT_SECONDS.items():
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(f"{count} {unit}{'s' * (count != 1)}")
    return " and ".join(parts)


def describe_timer(timer: Timer) -> str:
    return f"the {timer.name} timer" if timer.name else f"the timer for {describe_duration(timer.seconds)}"


def start_timer(name: str, seconds: int) -> str:
    thread = threading.Timer(seconds, say, [f"Time is up for the {name} timer." if name else "Time is up."])
    timers.append(Timer(name, seconds, time.monotonic() + seconds, thread))
    thread.start()
    return f"{name} timer set for {describe_duration(seconds)}.".strip().capitalize()


def find_timers(slots: dict[str, Any]) -> list[Timer]:
    """The running ones with the name or the duration that was said, or else all."""
    timers[:] = [timer for timer in timers if timer.thread.is_alive()]
    if "name" in slots:  # as it was heard, so its spelling varies
        names = difflib.get_close_matches(slots["name"], [timer.name for timer in timers], 1, cutoff=0.8)
        return [timer for timer in timers if timer.name in names]
    return [timer for timer in timers if "amount" not in slots or timer.seconds == count_seconds(slots)]


def cancel_timer(timer: Timer) -> str:
    timer.thread.cancel()
    timers.remove(timer)
    return f"Cancelled {describe_timer(timer)}."


def tell_time_left(timer: Timer) -> str:
    left = max(math.ceil(timer.ends_at - time.monotonic()), 1)
    return f"{describe_duration(left)} left on {describe_timer(timer)}."


def answer(text: str, intent: str | None, slots: dict[str, Any]) -> str:
    if intent == "StartTimer":
        return start_timer(slots.get("name", ""), count_seconds(slots))
    if intent in ("CancelTimer", "TellTimeLeft"):
        replies = map(cancel_timer if intent == "CancelTimer" else tell_time_left, find_timers(slots))
        return " ".join(replies) or ("No such timer is running." if slots else "No timer is running.")
    if intent == "TellTime":
        return time.strftime("It is %H:%M.")
    if intent == "Stop":
        return "Okay."
    return ask_home_assistant(text) if HASS_URL else f"I heard: {text}. For that I need Home Assistant."


try:
    for event in detector.listen(RECORDING or speechseq.Microphone(reopen=True)):
        if event.type == "wake":
            with speaking:
                hush()
        elif event.type == "final" and event.text:
            say(answer(event.text, event.intent, event.slots or {}))
    for timer in timers:
        timer.thread.join()
except KeyboardInterrupt:
    pass
finally:
    for timer in timers:
        timer.thread.cancel()
