"""Print each utterance from the microphone, or from a file if one is named."""

import sys

import speechseq

source = sys.argv[1] if sys.argv[1:] else speechseq.Microphone()
for event in speechseq.load().listen(source):
    if event.type == "final":
        print(event.text, flush=True)
