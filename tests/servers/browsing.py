"""The page in headless Chromium, with a recording as its microphone."""

import base64
import json
import mimetypes
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from speechseq.results import Segment, Turn, Word
from speechseq.transcript import Transcript
from tests.servers.serving import PATIENCE
from tests.support import HELLO, WAKE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--use-fake-ui-for-media-stream",
    "--use-fake-device-for-media-stream",
    f"--use-file-for-fake-audio-capture={WAKE}%noloop",
]
PHONE, DESKTOP = {"width": 320, "height": 568}, {"width": 1280, "height": 720}
_DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, content, type] of files) {
        const bytes = Uint8Array.from(atob(content), (c) => c.charCodeAt(0));
        dataTransfer.items.add(new File([bytes], name, { type }));
    }
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


@pytest.fixture(scope="module")
def browser():
    """Not for the session: while Playwright runs, no other test can use `asyncio.run`."""
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def page(browser):
    """With storage of its own. No script may fail, and nothing may come from elsewhere or overflow."""
    context = browser.new_context(viewport=DESKTOP, permissions=["clipboard-read", "clipboard-write"])
    context.set_default_timeout(1000 * PATIENCE)
    page, errors, addresses = context.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    page.on("request", lambda request: addresses.append(request.url.removeprefix("blob:")))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.set_viewport_size(PHONE)
    size = page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
    origin = page.evaluate("location.origin")
    context.close()
    assert size == list(PHONE.values())
    assert errors == [] and [url for url in addresses if not url.startswith((origin, "data:"))] == []


def drop(page, files):
    """`files` gives each name's bytes."""
    encoded = [
        [name, base64.b64encode(content).decode(), mimetypes.guess_type(name)[0] or ""]
        for name, content in files.items()
    ]
    page.evaluate(_DROP, encoded)


def made_by_ffmpeg(path, options, *inputs):
    if not shutil.which("ffmpeg"):
        pytest.skip("ffmpeg is not installed")
    subprocess.run(["ffmpeg", "-v", "error", *inputs, *options.split(), path], check=True)
    return path.read_bytes()


def said(text, start, speaker=None, word_seconds=0.25):
    """A segment whose words follow each other. Those that start with "~" are doubtful."""
    words = tuple(
        Word(
            word.removeprefix("~"),
            round(start + index * word_seconds, 3),
            round(start + (index + 1) * word_seconds, 3),
            0.4 if word.startswith("~") else 0.99,
            speaker,
        )
        for index, word in enumerate(text.split())
    )
    return Segment(start, words[-1].end, text.replace("~", ""), words, speaker=speaker)


def result_of(*segments, language="en"):
    turns = tuple(Turn(s.start, s.end, s.speaker) for s in segments if s.speaker)
    return Transcript(segments, language, turns)


def open_result(page, served, result, name="talk.wav", recording=None):
    page.goto(served.url)
    drop(page, {"talk.json": result.to_format("json").encode(), name: recording or HELLO.read_bytes()})
    expect(page.locator("#name")).to_have_text(name)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def word(page, text):
    return page.locator(".word").get_by_text(text, exact=True).first


def lines(page):
    return expect(page.locator(".line:not([hidden]) .words"))


def download(page, format):
    """The name and the text."""
    with page.expect_download() as started:
        button(page, format.upper()).click()
    return started.value.suggested_filename, started.value.path().read_text(encoding="utf-8")


def downloaded_words(page):
    segments = json.loads(download(page, "json")[1])["segments"]
    return [(w["word"], w["start"], w["end"]) for segment in segments for w in segment["words"]]
