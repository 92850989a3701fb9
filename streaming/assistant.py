"""A small voice assistant. Say "hey computer", and then "set a timer for five minutes" or "what time is it".

Its sentences are in commands.yaml, and need the commands extra. It speaks through espeak-ng, if installed.
All else, such as the lights, goes to Home Assistant: set HASS_TOKEN to a long-lived access token, and
HASS_URL to its address, with the http://. An argument names a recording to use in place of the microphone.
With the system's echo canceller on (docs/wake.md), set ECHO_CANCELLED=1, and the phrase interrupts a reply.
"""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path
from typing import Any

import speechseq

RECORDING = sys.argv[1] if sys.argv[1:] else None
CAN_BE_INTERRUPTED = os.environ.get("ECHO_CANCELLED") == "1"
HASS_URL, HASS_TOKEN = os.environ.get("HASS_URL", ""), os.environ.get("HASS_TOKEN", "")
if (HASS_URL or HASS_TOKEN) and not (HASS_URL.startswith(("http://", "https://")) and HASS_TOKEN):
    sys.exit(__doc__)

detector = speechseq.WakeDetector(["hey computer"], commands=Path(__file__).with_name("commands.yaml"))
timers: list[threading.Timer] = []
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


def cancel_timers() -> None:
    while timers:
        timers.pop().cancel()


def answer(text: str, intent: str | None, slots: dict[str, Any]) -> str:
    if intent == "StartTimer":
        amount, unit = slots["amount"], slots["unit"]
        timers.append(threading.Timer(amount * (60 if unit == "minute" else 1), say, ["Time is up."]))
        timers[-1].start()
        return f"Timer set for {amount} {unit}{'s' * (amount != 1)}."
    if intent == "CancelTimer":
        cancel_timers()
        return "No timer is running now."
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
        timer.join()
except KeyboardInterrupt:
    pass
finally:
    cancel_timers()
