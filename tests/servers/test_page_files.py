"""Files that are dropped on the page, the key, and what the page says when something fails."""

import json
import re

import pytest
from playwright.sync_api import expect

from speechseq.servers.guard import Access
from tests.servers.browsing import (
    PHONE,
    button,
    download,
    drop,
    in_both_browsers,
    in_chromium,
    lines,
    open_result,
    result_of,
    said,
    type_in,
    word,
)
from tests.servers.serving import Network, Served, wait_until
from tests.support import HELLO, HELLO_TEXT, encode, silence, sound

SOUND = HELLO.read_bytes()
OLD = result_of(said("The old one.", 1))
ANSWER = """(line) => {
    Object.defineProperty(upload, "responseText", { value: upload.responseText + line, configurable: true });
    upload.getResponseHeader = () => "application/x-ndjson";
    upload.onprogress();
}"""


def row(page, name):
    return page.locator("#queue li").filter(has_text=name)


@in_both_browsers
def test_a_dropped_file(real, page):
    page.goto(real.url)
    expect(page.locator("#welcome")).to_contain_text("drop audio or video")
    name = "<img src=x onerror=alert(1)>.wav"
    type_in(page.get_by_label("Names and terms"), "Kubernetes, Siobhan\n")
    page.get_by_label("Um and uh").select_option("Leave out")
    page.get_by_label("Speakers").select_option("2 people")
    page.reload()
    expect(page.get_by_label("Speakers")).to_have_value("2")
    page.get_by_label("Speakers").select_option("No labels")
    page.evaluate("""() => {
        const { send } = XMLHttpRequest.prototype;
        XMLHttpRequest.prototype.send = function (form) { send.call(this, (window.sent = form)); };
    }""")
    drop(page, {name: SOUND})
    expect(page.locator("#name")).to_have_text(name)
    expect(page.locator("#queue li")).to_have_count(0)
    assert (
        page.evaluate("[...sent].slice(0, -1).join(' ')")
        == "hotword,Kubernetes hotword,Siobhan fillers,drop speakers,none"
    )
    lines(page).to_have_text([HELLO_TEXT])
    assert download(page, "srt")[1] == real.upload(response_format="srt").text

    words = real.upload(response_format="verbose_json", timestamp_granularities="word").json()["words"]
    page.evaluate("player.playbackRate = 0")
    word(page, "leaving").click()
    for key in ("Home", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert abs(page.evaluate("player.currentTime") - words[1]["start"]) < 0.01


def test_bad_files_wipe_nothing_and_good_ones_take_turns(real, recognizer, monkeypatch, page):
    network = Network(recognizer, monkeypatch)
    page.set_viewport_size(PHONE)
    open_result(page, real, OLD)
    for name, content, message in [
        ("notes.txt", b"not a sound\n", "This is text, not audio or video."),
        ("nothing.wav", b"", "This file is empty."),
        (
            "noise.mp3",
            b"these are not sounds" * 99,
            "This file is not audio or video, or too damaged to read.",
        ),
        ("broken.json", b'{"segments":\n[', "This file is damaged or incomplete, from line 2 on."),
        ("other.json", b'{"name": 1}', "This JSON file is not a transcript from speechseq or Whisper."),
        ("timeless.json", b'{"segments": [{"text": "a"}]}', "Line 1 of this transcript is damaged."),
    ]:
        drop(page, {name: content})
        expect(row(page, name).get_by_text(message)).to_be_in_viewport(ratio=1)
        expect(row(page, name).get_by_role("button")).to_have_text(["Dismiss"])  # Retry could not help
        row(page, name).get_by_text("Dismiss").click()
    lines(page).to_have_text(["The old one."])

    with network.held():
        drop(page, {"one.wav": SOUND, "two.wav": SOUND})
        expect(row(page, "one.wav")).to_contain_text("Transcribing")
        drop(page, {"three.wav": SOUND, "notes.txt": b"not a sound"})
        expect(row(page, "notes.txt").get_by_text("This is text")).to_be_in_viewport()
        expect(row(page, "three.wav")).to_contain_text("Waiting for its turn")
        row(page, "two.wav").get_by_text("Cancel").click()
    expect(row(page, "three.wav")).to_contain_text("Done")
    expect(page.locator("#name")).to_have_text("one.wav")
    row(page, "three.wav").get_by_text("Open").click()
    expect(page.locator("#name")).to_have_text("three.wav")
    page.get_by_label("All transcripts").click()
    expect(page.locator("#kept a span")).to_have_text(["three.wav", "one.wav", "talk.wav"])


def test_a_recording_that_is_cut_short_has_a_warning(real, page, tmp_path):
    encode(path := tmp_path / "cut.flac", sound(HELLO, HELLO), "flac")
    page.goto(real.url)
    drop(page, {"cut.flac": path.read_bytes()[: path.stat().st_size // 2]})
    expect(page.locator("#warnings")).to_contain_text(re.compile("cut short|damage"))
    assert "upload" not in page.locator("#warnings").inner_text()
    assert len(json.loads(download(page, "json")[1])["warnings"]) == 1


@in_chromium
def test_a_dropped_folder(real, page, tmp_path):
    page.goto(real.url)
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})
    expect(page.locator("#queue")).to_contain_text("This is a folder.")


def test_what_was_read_outlasts_a_lost_connection_and_the_server(real, page):
    line = json.dumps({"seconds": 1, "duration": 2, "segment": said("So far.", 0.5).to_dict()})
    page.route(
        "**/page/transcript", lambda r: r.fulfill(body=line + "\n", content_type="application/x-ndjson")
    )
    page.goto(real.url)
    drop(page, {"a.wav": SOUND})
    expect(row(page, "a.wav")).to_contain_text("The connection to the server was lost.")
    expect(page.locator("#partial")).to_be_visible()
    assert download(page, "srt") == ("a.partial.srt", result_of(said("So far.", 0.5)).to_format("srt"))

    page.route("**/page/*", lambda route: route.abort())
    assert download(page, "txt") == ("a.partial.txt", "So far.\n")
    name, saved = download(page, "json")
    button(page, "VTT").click()
    expect(page.locator("#download-status")).to_contain_text("TXT and JSON work without it")

    page.unroute_all()
    button(page, "Retry").click()
    expect(page.locator("#kept li")).to_have_count(2)
    expect(page.locator("#partial")).to_be_hidden()
    expect(page.locator("#queue li")).to_have_count(0)
    drop(page, {name: saved.encode()})
    lines(page).to_have_text(["So far."])
    expect(page.locator("#warnings li")).to_have_text(["This transcript is partial: it ends at 0:01."])


def start_held_upload(page):
    page.evaluate("() => { XMLHttpRequest.prototype.send = function () { window.upload = this; }; }")
    drop(page, {"a.wav": SOUND})
    page.wait_for_function("() => window.upload")


def answer(page, line):
    page.evaluate(ANSWER, json.dumps(line) + "\n")


@pytest.mark.parametrize(
    ("undone", "names"), [(0, ["Ann", "Ann", "Ann", "Speaker 2"]), (2, ["Speaker 1", "Speaker 2"] * 2)]
)
def test_speakers_who_are_changed_during_the_reading_are_so_in_the_rttm(real, page, undone, names):
    def read(number):
        segment = said("A word.", 2 * number + 0.1, f"Speaker {number % 2 + 1}")
        answer(page, {"seconds": number, "duration": 8, "segment": segment.to_dict()})

    page.goto(real.url)
    start_held_upload(page)
    read(0)
    read(1)
    button(page, "Speaker 1").click()
    page.keyboard.type("Ann\n")
    button(page, "Speaker 2").click()
    page.locator("#other-speakers button").click()
    read(2)
    read(3)
    turns = [{"start": 2 * n, "end": 2 * n + 0.7, "speaker": f"Speaker {n % 2 + 1}"} for n in range(4)]
    answer(page, {"end": {"language": "en", "turns": turns}})
    page.reload()
    for _ in range(undone):
        button(page, "Undo").click()
    expect(page.locator(".speaker")).to_have_text(names)
    rows = [line.split() for line in download(page, "rttm")[1].splitlines()]
    assert [(float(row[3]), float(row[4]), row[7]) for row in rows] == [
        (2 * number, 0.7, name.replace(" ", "_")) for number, name in enumerate(names)
    ]


def test_a_result_finds_its_recording_by_name(real, page):
    page.goto(real.url)
    find = """async ([name, names]) => {
        const { recordingFor } = await import("./page/files/pairing.js");
        return recordingFor(name, names.map((name) => ({ name })))?.name;
    }"""
    names = ["talk (2).m4a", "talk.m4a", "talk.mp4", "Café.wav", "take 1.wav", "call (1).mp3"]
    for name, found in [
        ("talk (1).json", "talk.m4a"),
        ("talk(1).json", "talk.m4a"),
        ("talk (2).json", "talk (2).m4a"),
        ("talk.partial (1).json", "talk.m4a"),
        ("talk.mp4 - Copy.json", "talk.mp4"),
        ("CAFE\u0301.JSON", "Café.wav"),
        ("call.json", "call (1).mp3"),
        ("take 2.json", None),
    ]:
        assert page.evaluate(find, [name, names]) == found, name


def test_a_wrong_recording_is_questioned_and_can_be_changed(real, page, tmp_path):
    late = result_of(said("Much later.", 19)).to_format("json").encode()
    encode(right := tmp_path / "talk.flac", silence(20), "flac")
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    page.goto(real.url)
    drop(page, {"talk (1).json": late, "other.wav": SOUND})
    expect(page.locator("#mismatch")).to_contain_text("wrong recording: it lasts 0:0")
    assert len(questions) == 1 and "“other.wav” the recording of “talk (1).json”" in questions[0]
    with page.expect_file_chooser() as chooser:
        button(page, "Change recording").click()
    chooser.value.set_files(right)
    expect(page.locator("#mismatch")).to_be_hidden()
    page.evaluate("import('./page/kept/library.js').then(({ whenSaved }) => whenSaved())")
    page.reload()
    page.wait_for_function("() => player.duration === 20")
    page.locator("#recording").set_input_files(HELLO)
    button(page, "Keep it").click()
    expect(page.locator("#mismatch")).to_be_hidden()

    drop(page, {"talk (1).json": late, "talk.flac": right.read_bytes()})
    expect(page.locator("#name")).to_have_text("talk.flac")
    assert len(questions) == 1


def test_a_stalled_upload_is_noticed_and_cancel_keeps_what_was_read(real, page):
    page.clock.install()
    page.goto(real.url)
    start_held_upload(page)
    answer(page, {"seconds": 1, "duration": 4, "segment": said("So far.", 0.5).to_dict()})
    expect(page.get_by_role("progressbar")).to_have_attribute("value", "0.25")
    page.clock.run_for(11_000)
    expect(row(page, "a.wav")).to_contain_text("Nothing has come from the server")
    button(page, "Cancel").click()
    expect(page.locator("#warnings")).to_have_text("This transcript is partial: it ends at 0:01.")
    assert download(page, "txt") == ("a.partial.txt", "So far.\n")


def test_a_proxys_page_is_not_shown_as_a_parse_error(real, page):
    page.goto(real.url)
    for path, status in (("setup", 502), ("setup", 200), ("transcript", 200), ("transcript", 413)):
        answer = {"status": status, "body": "<html>\nOops\n", "content_type": "text/html"}
        page.route(f"**/page/{path}", lambda route, _, answer=answer: route.fulfill(**answer))
        drop(page, {"a.wav": SOUND})
        expect(row(page, "a.wav")).to_contain_text(
            "too large for the network" if status == 413 else "Something else answered"
        )
        expect(button(page, "Retry")).to_have_count(int(status != 413))
        button(page, "Dismiss").click()
        page.unroute_all()


def test_a_file_waits_for_the_key(recognizer, page):
    page.set_viewport_size(PHONE)
    with Served(recognizer, Access(api_key="open sesame"), upload_megabytes=0.5) as served:
        page.goto(served.url)
        with page.expect_file_chooser() as chooser:
            button(page, "Add files").press("Enter")
        chooser.value.set_files(HELLO)
        expect(row(page, "hello.wav")).to_contain_text("Waiting for the API key")
        for key, message in (("wrong", "not this server"), ("open\u2013sesame", "cannot hold “\u2013”")):
            type_in(page.get_by_label("API key"), key)
            page.keyboard.press("Enter")
            expect(page.locator("#key-status").get_by_text(message)).to_be_in_viewport(ratio=1)
        type_in(page.get_by_label("API key"), " “open sesame” ")
        page.keyboard.press("Enter")
        expect(page.locator("#name")).to_have_text("hello.wav")
        expect(page.locator("#key-status")).to_be_empty()
        wait_until(lambda: served.metric("open", kind="file") == 0)

        page.reload()
        drop(page, {"long.wav": SOUND + bytes(2**19)})
        expect(row(page, "long.wav")).to_contain_text("the server takes 0.5 MB")
