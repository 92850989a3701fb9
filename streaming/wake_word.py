"""React to "hey computer": from the microphone, or from a file if one is named."""

import sys

import speechseq

source = sys.argv[1] if sys.argv[1:] else speechseq.Microphone()
for event in speechseq.WakeDetector(["hey computer"]).listen(source):
    if event.type == "wake":
        print(f"Heard {event.phrase} at {event.start:.1f} s", flush=True)
