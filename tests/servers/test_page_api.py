"""The routes behind the page, without a browser."""

import json
from itertools import product

import httpx
import pytest
from websockets.exceptions import InvalidStatus

from speechseq.audio.samples import as_pcm
from speechseq.formats.writers import WRITERS
from speechseq.servers.guard import Access
from speechseq.servers.limits import Refusal
from speechseq.servers.models import Models
from tests.servers.browsing import result_of, said
from tests.servers.serving import END, PATIENCE, Served, frames_of, rest_of
from tests.support import HELLO, encode, hiss, silence, sound, started

TALK = result_of(said("Ça va, ~Zoë?", 0.5, "Ann"), said("=1+1 <b>", 2.5, "Bob"))
POSTS = ("/page/transcript", "/page/sound", "/page/written")


def saved(segment, **fields):
    return json.dumps({"segments": [{"start": 0, "end": 1} | segment]} | fields).encode()


def write(served, content, format="json"):
    return served.http.post("/page/written", files={"file": content}, data={"format": format})


@pytest.mark.parametrize("format", WRITERS)
def test_a_saved_result_is_written_as_the_command_would(real, format):
    assert write(real, TALK.to_format("json").encode(), format).text == TALK.to_format(format)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_result_as_an_editor_saves_it(real, encoding):
    text = json.dumps(TALK.to_dict() | {"file": "a.wav"}, indent=2, ensure_ascii=False).replace("\n", "\r\n")
    assert write(real, text.encode(encoding)).text == TALK.to_format("json")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"[]", "not a transcript"),
        (b'{"segments": [{"start": NaN, "end": 1, "text": ""}]}', "segments[0].start"),
        (b'{"segments": [{"start": 1e300, "end": 1, "text": ""}]}', "segments[0].start"),
        (b'{"text": "\xe9"}', "UTF-8"),
        (b"[" * 100_000, "not valid JSON"),
        (
            b'{"segments": [{"start": 0, "end": 1, "text": "%s"}]}' % (b"a " * 70_000),
            "more than 60,000 words",
        ),
        (b'{"segments": [], "more": [%s0]}' % (b"[]," * 2_000_000), "more than 60,000 words"),
        (saved({"text": "\u200b " * 20_000}, language="zh"), "20,000 words in 1 s"),
        (saved({"text": "a", "speaker": "x" * 80_000}), "segments[0].speaker"),
        (saved({"text": "a", "channel": 16_000}), "segments[0].channel"),
    ],
    ids=["list", "nan", "huge", "latin", "deep", "long", "padded", "crowded", "name", "channel"],
)
def test_what_is_no_result_is_refused(real, content, message):
    response = write(real, content, "srt")
    assert response.status_code in (400, 413) and message in response.json()["error"]["message"]


def test_invisible_words_make_no_cues(quick):
    content = saved({"text": "\u200b \u0301 " * 10_000 + "好", "end": 1000}, language="zh")
    assert write(quick, content, "srt").text.splitlines()[2:] == ["好", ""]


def test_16000_speakers_whose_names_clash_stay_apart_and_short(quick):
    turns = [{"start": 0, "end": 1, "speaker": "".join(name)} for name in product("<>", repeat=14)]
    lines = write(quick, saved({"text": ""}, turns=turns), "rttm").text.splitlines()
    assert len(names := {line.split()[7] for line in lines}) == len(turns)
    assert max(map(len, names)) <= 20


def test_sound_comes_whole_over_several_turns(real, tmp_path):
    encode(path := tmp_path / "long.flac", sound(silence(70), HELLO), "flac")
    assert real.http.post("/page/sound", files={"file": path.read_bytes()}).content == as_pcm(sound(path))


def test_silence_is_answered_on_the_pages_socket_alone(real):
    for path, is_answered in (("/page/listen", True), ("/v1/listen", False)):
        with real.socket(path) as socket:
            for frame in (*frames_of(silence(1)), END):
                socket.send(frame)
            assert ({"type": "heard", "at": 1} in rest_of(socket)) == is_answered


def test_the_routes_obey_the_key_the_origin_and_the_limits(recognizer):
    key, other = {"authorization": "Bearer k"}, {"origin": "https://example.org"}
    with Served(recognizer, Access(api_key="k"), upload_megabytes=0.01) as served:
        for path in ("/page/setup", "/page/phrases", *POSTS):
            method = "POST" if path in POSTS else "GET"
            assert served.http.request(method, path).status_code == 401
            assert served.http.request(method, path, headers=key | other).status_code == 403
        for path in POSTS:
            assert served.http.post(path, files={"file": as_pcm(hiss(1))}, headers=key).status_code == 413
        assert served.http.get("/page/phrases", params={"wake": ["go"] * 11}, headers=key).status_code == 400
        with pytest.raises(InvalidStatus, match="401"), served.socket("/page/listen"):
            pass
        assert served.http.get("/page/sheet/player.js").headers["content-type"].startswith("text/javascript")


def test_the_fields_of_an_upload_become_settings(real, monkeypatch):
    asked = []

    def refuse(models, hotwords, **changes):
        asked.append((hotwords, changes))
        raise Refusal("enough")

    monkeypatch.setattr(Models, "pipeline_for", refuse)
    for fields in ({}, {"speakers": "none"}, {"speakers": "2", "fillers": "drop", "hotword": ["a", "b"]}):
        real.http.post("/page/transcript", files={"file": HELLO.read_bytes()}, data=fields)
    assert asked == [([], {}), ([], {"speakers": None}), (["a", "b"], {"speakers": 2, "fillers": "drop"})]


def test_serve_opens_the_address_that_it_prints():
    arguments = ("--open", "--port", 0, "--no-wyoming", "--plain", "--threads", 1)
    with started("serve", *arguments, env={"BROWSER": "echo %s"}) as process:
        url = process.stdout.readline().strip()
        assert "<title>speechseq</title>" in httpx.get(url, trust_env=False, timeout=PATIENCE).text
        assert any(line.endswith(f"its page at {url}\n") for line in process.stderr)
