import json

import numpy as np
import pytest

from benchmarks.corpus import decode
from speechseq import AudioError, SpeechseqError
from speechseq.evaluation.datasets import Utterance, read_dataset
from tests.support import HELLO, RATE


def test_our_manifest_and_nemos(write):
    audio = write("in/a b.wav")
    ours = {"audio": "in\\a b.wav", "duration": 3, "text": "one", "speaker": 7}
    nemos = {
        "audio_filepath": str(audio),
        "text": "two\n",
        "offset": 1,
        "duration": 2.5,
        "translation": "deux",
    }
    manifest = write("m.json", json.dumps(ours), "", json.dumps(nemos), end="\r\n", encoding="utf-8-sig")
    assert read_dataset(manifest) == [Utterance(audio, "one", "7"), Utterance(audio, "two", "", 1, 2.5)]
    assert [utterance.reference for utterance in read_dataset(manifest, translations=True)] == ["one", "deux"]


def test_an_offset_takes_a_part():
    part = np.concatenate(list(Utterance(HELLO, "", offset=1, duration=0.5).recording()))
    assert np.array_equal(part, decode(HELLO)[RATE : RATE * 3 // 2])
    with pytest.raises(AudioError, match="from 99 s: the offset is past the end"):
        list(Utterance(HELLO, "", offset=99).recording())


@pytest.mark.parametrize(
    "cell", ['"Go, she said', '"""Go, she said"', '"""Go,\nshe said"', '"""Go,\tshe said"']
)
def test_common_voice_as_published_and_as_a_spreadsheet_saves_it(write, cell):
    first, second = write("clips/a.mp3"), write("clips/b.mp3")
    table = write("test.tsv", "client_id\tpath\tsentence\tage", f"x\ta.mp3\t{cell}\t", 'y\tb\tNA"')
    assert read_dataset(table) == [Utterance(first, '"Go, she said', "x"), Utterance(second, 'NA"', "y")]


def test_librispeech(write, tmp_path):
    audio = write("dev/84/12/84-12-0000.flac")
    write("dev/84/12/84-12.trans.txt", "84-12-0000 GO DO YOU HEAR", "")
    write("README.TXT", "not a reference")
    assert read_dataset(tmp_path) == [Utterance(audio, "GO DO YOU HEAR", "84")]
    write("dev/85/1/85-1.trans.txt", "85-1-0000 LOST")
    with pytest.raises(
        SpeechseqError, match=r"85-1.trans.txt, line 1: the audio file 85-1-0000.flac is missing"
    ):
        read_dataset(tmp_path)


def test_texts_beside_the_audio(write, tmp_path, caplog):
    first, second = write("a.v2.wav"), write("kitchen/b.MP3")
    with pytest.raises(SpeechseqError, match="if it has a manifest, name that"):
        read_dataset(tmp_path)
    with pytest.raises(SpeechseqError, match="is audio; put its reference in"):
        read_dataset(first)
    write("a.v2.TXT", "two", "lines")
    with pytest.raises(SpeechseqError, match=r"b.MP3: its reference b.txt is missing"):
        read_dataset(tmp_path)
    write("kitchen/b.MP3.txt", "more")
    write("notes.txt", "no audio")
    assert read_dataset(tmp_path) == [Utterance(first, "two lines"), Utterance(second, "more", "kitchen")]
    assert "notes.txt is left out" in caplog.text


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"audio": "b.wav", "text": "x"}', "the audio file .*b.wav is missing"),
        ('{"audio": "a.wav", "text": " "}', "the reference is empty"),
        ('{"audio": "a.wav", "text": null}', "there is no reference"),
        ('{"text": "x"}', "no audio file is named"),
        ('{"audio": "a.wav", "text": "x", "offset": -1}', "offset must be a number of seconds"),
        ('{"audio": "a.wav",', "each line must be one JSON object"),
        ("[1]", "each line must be one JSON object"),
    ],
)
def test_a_bad_entry_is_named(write, line, message):
    write("a.wav")
    with pytest.raises(SpeechseqError, match=f"m.jsonl, line 2: {message}"):
        read_dataset(write("m.jsonl", '{"audio": "a.wav", "text": "x"}', line))
