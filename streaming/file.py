"""Print each word of a recording with its time: python streaming/file.py talk.mp3"""

import sys

import speechseq

for segment in speechseq.load().segments(sys.argv[1]):
    for word in segment.words:
        print(f"{word.start:8.2f}  {word.word}")
