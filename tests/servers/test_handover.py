import asyncio
import gc
import weakref

import numpy as np
import pytest
from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.wake import Detect

from speechseq.audio.samples import as_pcm
from speechseq.servers.protocols import wyoming_handover
from speechseq.servers.protocols.wyoming_handover import Handovers, WakeAudio
from tests.servers.serving import wait_until
from tests.support import HELLO, RATE, WAKE, WEATHER, hiss, silence, sound

HOME = "192.0.2.1"  # only a label; nothing connects to it
SAID = as_pcm(sound(WAKE))
PHRASE_END = 2.8


def at(seconds):
    return 2 * round(seconds * RATE)


SEAM = at(3.2)  # in "on"
MISSED = SAID[at(PHRASE_END) : SEAM]


def wake_audio(pcm):
    (audio := WakeAudio()).hear(pcm)
    audio.has_ended.set()
    return audio


def claim(handovers, pcm, peer=HOME):
    async def read_beginning(size):
        return pcm[:size]

    return handovers.claim(peer, read_beginning)


def claims(*streams, heard=(SAID[:SEAM],), peer=HOME):
    """What each of the streams gets, one after another."""

    async def run():
        handovers = Handovers()
        for pcm in heard:
            handovers.offer(HOME, wake_audio(pcm), PHRASE_END)
        return [await claim(handovers, pcm, peer) for pcm in streams]

    return asyncio.run(run())


def test_only_the_stream_that_goes_on_gets_the_audio_and_only_once():
    others = [as_pcm(sound(part)) for part in (WEATHER, silence(1), hiss(1))] + [b"", b"\1", SAID[at(3.6) :]]
    assert claims(*others, SAID[SEAM:], SAID[SEAM:]) == [b""] * len(others) + [MISSED, b""]


def test_another_address_gets_nothing():
    assert claims(SAID[SEAM:], peer="192.0.2.2") == [b""]


def test_the_same_voice_saying_something_else_gets_nothing():
    other = as_pcm(sound(HELLO))
    assert not any(claims(other[start:])[0] for start in range(0, len(other), at(0.03)))


@pytest.mark.parametrize("pause", [silence(1), hiss(1)], ids=["silence", "hiss"])
def test_a_seam_in_a_pause_shows_nothing(pause):
    assert claims(as_pcm(pause[8000:]), heard=[SAID[:SEAM] + as_pcm(pause[:8000])]) == [b""]


@pytest.mark.parametrize("start", [2.9, 3.19])
def test_audio_that_is_sent_again_is_not_doubled(start):
    assert claims(SAID[at(start) :]) == [SAID[at(PHRASE_END) : at(start)]]


def test_a_stream_that_holds_the_phrase_or_only_begins_alike_gets_nothing():
    assert claims(SAID[at(1.5) :], SAID[at(2.9) : at(3.1)] + as_pcm(sound(HELLO))) == [b"", b""]


def test_of_two_satellites_each_gets_its_own_or_nothing():
    """Some seams fall in a consonant or a pause, and show nothing."""
    streams, own = [SAID, SAID[: at(PHRASE_END)] + SAID[at(2.0) :]], []
    for seam in range(at(3.0), at(3.6), at(0.02)):
        found = claims(*(pcm[seam:] for pcm in streams), heard=[pcm[:seam] for pcm in streams])
        for pcm, missed in zip(streams, found, strict=True):
            assert missed in (b"", pcm[at(PHRASE_END) : seam])
            own.append(bool(missed))
    assert np.mean(own) > 0.7


def test_a_stream_that_fits_two_gets_neither():
    assert claims(SAID[SEAM:], heard=[SAID[:SEAM]] * 2) == [b""]


def test_an_offer_cannot_be_guessed_at():
    assert not any(claims(*[as_pcm(hiss(1))] * 8, SAID[SEAM:]))


def test_the_last_chunks_are_waited_for(monkeypatch):
    monkeypatch.setattr(wyoming_handover, "_LAST_CHUNKS_SECONDS", 60)

    async def run():
        handovers, audio = Handovers(), WakeAudio()
        audio.hear(SAID[: at(3.0)])
        handovers.offer(HOME, audio, PHRASE_END)
        claiming = asyncio.create_task(claim(handovers, SAID[SEAM:]))
        await asyncio.sleep(0)
        audio.hear(SAID[at(3.0) : SEAM])
        audio.has_ended.set()
        return await claiming

    assert asyncio.run(run()) == MISSED


def test_audio_is_kept_for_a_while_and_of_few_streams(monkeypatch):
    monkeypatch.setattr(wyoming_handover, "_LIFETIME_SECONDS", 0.01)

    async def run():
        handovers, kept = Handovers(), weakref.WeakSet()
        for _ in range(100):
            kept.add(audio := wake_audio(SAID))
            handovers.offer(HOME, audio, PHRASE_END)
        del audio
        gc.collect()
        assert len(kept) == 32
        async with asyncio.timeout(60):
            while kept:
                await asyncio.sleep(0.01)

    asyncio.run(run())


def test_a_long_stream_keeps_its_clock_and_only_its_end():
    audio, pcm = WakeAudio(), np.arange(30 * RATE).astype("<i2").tobytes()
    for start in range(0, len(pcm), 9999):
        audio.hear(pcm[start : start + 9999])
    assert (audio.copy_from(5), audio.copy_from(25)) == (b"", pcm[at(25) :])


def chunks_of(pcm):
    return [AudioChunk(RATE, 2, 1, pcm[start : start + at(0.01)]) for start in range(0, len(pcm), at(0.01))]


def test_as_home_assistant_does_it(real, monkeypatch):
    """It drops the wake connection, and transcribes the chunks that it has not sent, without timestamps."""
    monkeypatch.setattr(wyoming_handover, "_LIFETIME_SECONDS", 600)

    def transcribe(pcm):
        messages = Transcribe(language="en"), AudioStart(RATE, 2, 1), *chunks_of(pcm), AudioStop()
        return real.wyoming(*messages, until="transcript")[-1].data["text"]

    seam = at(3.52)  # in "kitchen"
    real.wyoming(Detect(["Hey computer"]), AudioStart(RATE, 2, 1), *chunks_of(SAID[:seam]), until="detection")
    wait_until(lambda: real.metric("open", kind="live") == 0)
    assert transcribe(b"") == ""
    assert transcribe(as_pcm(sound(WEATHER)[: 2 * RATE])).startswith("tomorrow will be")
    assert transcribe(SAID[seam:]) == "turn on the kitchen lights"
    assert "turn on" not in transcribe(SAID[seam:])
