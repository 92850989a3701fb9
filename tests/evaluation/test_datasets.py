import json

import numpy as np
import pytest

from export.testbed.corpus import decode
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
    write("c.wav")
    write("c.txt", "0:00", "copied", "0:02", "words")
    with pytest.raises(SpeechseqError, match=r"b.MP3: its reference b.txt is missing"):
        read_dataset(tmp_path)
    write("kitchen/b.MP3.txt", "more")
    write("notes.txt", "no audio")
    assert read_dataset(tmp_path) == [
        Utterance(first, "two lines"),
        Utterance(tmp_path / "c.wav", "copied words"),
        Utterance(second, "more", "kitchen"),
    ]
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


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("m.csv", ["path,start,end,sentence", "a.wav,61.5,63,one"]),
        ("m.csv", ["File;Start time (s);End time (s);Text", "a.wav;61,5;63 s;one"]),
        ("m.csv", ["path,begin,stop,duration,text", "a.wav,1:01.5,00:01:03,900,one"]),
        ("m.csv", ["path,start_ms,end_ms,text", 'a.wav,"61,500",63000,one']),
        ("m.txt", ["audio\tstart\tduration\ttext", "a.wav\t00:01:01,500\t1.5\tone"]),
        ("m.jsonl", ['{"audio": "a.wav", "startTime": 61.5, "endTime": 63, "text": "one"}']),
        ("m.json", ['[{"audio": "a.wav", "offset": 61.5, "start": 61.5, "end": 63, "text": "one"}]']),
    ],
)
def test_start_and_end_name_a_part(write, name, lines):
    audio = write("a.wav")
    assert read_dataset(write(name, *lines)) == [Utterance(audio, "one", "", 61.5, 1.5)]


def test_a_clip_that_was_cut_already_is_read_whole():
    whole = decode(HELLO)
    for offset in (1, 600):
        part = Utterance(HELLO, "", offset=offset, duration=round(len(whole) / RATE, 2))
        assert np.array_equal(np.concatenate(list(part.recording())), whole)


def test_times_in_another_unit_are_not_passed_over_in_silence(write, caplog):
    write("a.wav")
    read_dataset(write("m.csv", "path,start_sample,text", "a.wav,0,one", "a.wav,8000,two"))
    assert caplog.text.count("startsample is not read") == 1


ENTRIES = [{"audio": "a.wav", "text": "one, two"}, {"audio": "a.wav", "text": "three"}]


@pytest.mark.parametrize("name", ["m.txt", "m", "m.tsv"])
@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ENTRIES),
        json.dumps(ENTRIES, indent=2),
        "\n".join(map(json.dumps, ENTRIES)),
        "path\tsentence\na.wav\tone, two\na.wav\tthree",
        "\na.wav\tone, two\n\na.wav\tthree\t",
        "one, two\ta.wav\nthree\ta.wav",
        "a.wav|one, two\na.wav|three",
        'a.wav,"one, two"\na.wav,three',
        r"{\rtf1\ansi a.wav\tab one, two\par a.wav\tab three\par}",
    ],
)
def test_the_content_tells_the_kind_of_manifest(write, name, content):
    audio = write("a.wav")
    assert read_dataset(write(name, content)) == [Utterance(audio, "one, two"), Utterance(audio, "three")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (json.dumps([*ENTRIES, {"audio": "a.wav"}], indent=1), "line 10: there is no reference"),
        ('[{"audio": "a.wav", "text": "x"},\n 3]', "line 2: each item must be one JSON object"),
        ('[{"audio": "a.wav", "text": "x"},\n]', "line 2: it is not one JSON array"),
        ("a.wav\t1\t2\tone", "line 1: it has more cells than audio and text; add a header"),
        ("path,start,end,text\na.wav,2,2,x", "line 2: the end, 2 s, must come after the start, 2 s"),
        ("path,onset,offset,text\na.wav,1,2,x", "line 2: offset and start differ"),
        ("path,start,text\na.wav,1:75,x", "line 2: start must be a number of seconds"),
        ("path,start,end,text\na.wav,,2,x", "line 2: it has an end but no start"),
        ("just a sentence", "no header was found"),
        ("<!DOCTYPE html><p>a.wav", "it is an HTML, XML or PDF document"),
    ],
)
def test_a_manifest_that_cannot_be_understood_says_why(write, content, message):
    write("a.wav")
    with pytest.raises(SpeechseqError, match=message):
        read_dataset(write("m.txt", content))
