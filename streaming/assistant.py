"""Say "hey computer, turn on the lights": the command goes to Home Assistant, and its answer is printed.

Set HASS_TOKEN to a long-lived access token, and HASS_URL to Home Assistant's address, with its http://.
"""

import json
import os
import sys
import urllib.request

import speechseq

if not (os.environ.get("HASS_URL", "").startswith(("http://", "https://")) and "HASS_TOKEN" in os.environ):
    sys.exit(__doc__)


def ask(command: str) -> str:
    request = urllib.request.Request(
        os.environ["HASS_URL"].rstrip("/") + "/api/conversation/process",
        json.dumps({"text": command, "language": "en"}).encode(),
        {"Authorization": f"Bearer {os.environ['HASS_TOKEN']}", "Content-Type": "application/json"},
    )
    try:
        with urllib.request.urlopen(request, timeout=20) as reply:
            speech = json.load(reply)["response"]["speech"]
    except (OSError, ValueError, KeyError) as error:
        return f"Home Assistant did not answer: {error}"
    return str(speech.get("plain", {}).get("speech", "Done."))


detector = speechseq.WakeDetector(["hey computer"], then_transcribe=True)
for event in detector.listen(sys.argv[1] if sys.argv[1:] else speechseq.Microphone(reopen=True)):
    if event.type == "final" and event.text:
        detector.pause()  # if you speak the answer aloud, do it before resume()
        print(ask(event.text), flush=True)
        detector.resume()
