"""With the real model."""

import shutil

import pytest

from export.testbed.dictations import CASES, dictate, synthesise
from speechseq.dictation.dictation import Dictator
from speechseq.dictation.outputs import TypedOutput
from speechseq.dictation.replacements import Replacements
from speechseq.dictation.service import Typist
from speechseq.errors import SpeechseqError
from tests.dictation.planting import Desk
from tests.support import HELLO, HELLO_TEXT, RATE, WEATHER, WEATHER_TEXT, cut_at_random, sound


def dictator_of(pipeline, replacements=None, **settings):
    return Dictator(pipeline.changed(**settings), Replacements(replacements or {}))


def test_unbroken_speech_is_typed_from_short_windows(pipeline, monkeypatch):
    dictator = dictator_of(pipeline, {"a little rain": "☔"}, hotwords=["ComPuter"])
    lengths, encode = [], dictator.model.encode
    monkeypatch.setattr(dictator.model, "encode", lambda c: lengths.append(len(c.samples)) or encode(c))
    Typist(TypedOutput(desk := Desk())).write(dictator, cut_at_random(sound(HELLO, WEATHER), 30, seed=0))
    said = f"{HELLO_TEXT} {WEATHER_TEXT} "
    assert desk.windows["a"] == said.replace("a little rain", "☔").replace("computer", "ComPuter")
    assert max(lengths) <= 5.6 * RATE


def test_what_could_not_be_typed_can_be_had_again(pipeline, monkeypatch):
    def fail(_):
        raise SpeechseqError("no window")

    typist = Typist(TypedOutput(desk := Desk()))
    with monkeypatch.context() as patch, pytest.raises(SpeechseqError, match="no window"):
        patch.setattr(desk, "type", fail)
        typist.write(dictator_of(pipeline), [sound(HELLO)])
    typist.repeat()
    assert desk.windows["a"] == f"{HELLO_TEXT} "


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("flite"), reason="it needs flite")
def test_most_synthetic_dictations_are_exact(pipeline):
    """It gets 12, and `benchmarks.dictation` shows the others. CPUs round differently."""
    dictator = dictator_of(pipeline, plain=False, fillers="drop")
    written = {said: dictate(dictator, synthesise(said, "flite:rms")) for said in CASES}
    assert sum(written[said] == text for said, text in CASES.items()) >= 11, written
