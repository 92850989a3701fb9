import wave

from speechseq import WakeDetector
from speechseq.live.events import Wake
from speechseq.wake.daemon.clips import ClipSaver
from tests.support import RATE, hiss


def test_clips_of_the_same_second_are_all_kept_as_recordings(tmp_path, monkeypatch):
    monkeypatch.setattr("time.strftime", lambda _: "now")
    for seconds in (1, 2, 3):
        (stream := WakeDetector("hey computer", light=True).stream()).feed(hiss(seconds))
        stream.finish()
        ClipSaver(tmp_path).save(Wake(at=seconds, phrase="hey", start=0.5, end=1, score=1), stream)
    lengths = []
    for name in ("hey-now-0.50.wav", "hey-now-0.50-2.wav", "hey-now-0.50-3.wav"):
        with wave.open(str(tmp_path / name)) as clip:
            lengths.append(clip.getnframes() / RATE)
    assert lengths == [1, 2, 3]
