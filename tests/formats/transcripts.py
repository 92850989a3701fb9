"""Transcripts with planted times, and readers for what is written of them."""

import io

import av
import pysubs2

from speechseq import Segment, Transcript, Word

AWKWARD = r"=1+1 a-->b ---> <b>bold</b> <i> R&D &amp; {\an8} C:\New *so* [a](b) `c` $1 and $2"


def segment(text, start=0.0, pace=0.3, channel=None, doubtful=(), speaker=None, overlapped=()):
    words = tuple(
        Word(
            word,
            start + pace * index,
            start + pace * (index + 0.7),
            0.2 if word in doubtful else 0.9,
            speaker,
            word in overlapped,
        )
        for index, word in enumerate(text.split(" "))
    )
    return Segment(words[0].start, words[-1].end, text, words, channel=channel, speaker=speaker)


def said(text, **options):
    return Transcript((segment(text, **options),))


def cues(transcript, format="srt", **limits):
    return pysubs2.SSAFile.from_string(transcript.to_format(format, **limits), format_=format).events


def read_by_ffmpeg(text, format):
    with av.open(io.BytesIO(text.encode()), format={"vtt": "webvtt"}.get(format, format)) as container:
        return [
            (packet.pts, packet.pts + packet.duration, subtitle.ass.decode().split(",", 8)[8])
            for packet in container.demux()
            if packet.size
            for subtitle in packet.decode()
        ]
