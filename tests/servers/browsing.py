"""The page in a headless browser. Chromium's microphone is a recording, and Firefox's a tone.

Tests run in Chromium, or in the browser that SPEECHSEQ_TEST_BROWSER names, unless they ask for both.
"""

import base64
import json
import mimetypes
import os
import shutil
import subprocess
from functools import cache

import pytest
from playwright.sync_api import expect, sync_playwright

from speechseq.results import Segment, Turn, Word
from speechseq.transcript import Transcript
from tests.servers.firefox import launch_firefox
from tests.servers.serving import PATIENCE
from tests.support import HELLO, WAKE

PROGRAMS = {
    "chromium": shutil.which("chromium") or shutil.which("chromium-browser"),
    "firefox": shutil.which("firefox-esr"),
}
in_both_browsers = pytest.mark.parametrize(
    "page", ["chromium", pytest.param("firefox", marks=pytest.mark.slow)], indirect=True
)
# For a microphone that speaks, or a dropped folder.
in_chromium = pytest.mark.parametrize("page", ["chromium"], indirect=True)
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
# Firefox does not tell Playwright of a blob's download.
_CATCH_DOWNLOAD = """() => {
    window.downloaded = new Promise((resolve) => {
        const [blobs, { createObjectURL }] = [new Map(), URL];
        URL.createObjectURL = (blob) => [...blobs.set(createObjectURL(blob), blob).keys()].at(-1);
        HTMLAnchorElement.prototype.click = async function () {
            resolve([this.download, await blobs.get(this.href).text()]);
        };
    });
}"""


@pytest.fixture(scope="module")
def browsers(tmp_path_factory):
    """Starts each when it is asked for. Not for the session: beside Playwright, `asyncio.run` fails."""

    @cache
    def launch(name):
        if not (program := PROGRAMS[name]):
            pytest.skip(f"{name} is not installed")
        if name == "firefox":
            return launch_firefox(playwright, program, tmp_path_factory.mktemp(name))
        return playwright.chromium.launch(executable_path=program, args=FLAGS)

    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield launch


@pytest.fixture
def page(browsers, request):
    """With storage of its own. No script may fail, and nothing may come from elsewhere or overflow."""
    name = getattr(request, "param", os.environ.get("SPEECHSEQ_TEST_BROWSER", "chromium"))
    permissions = ["clipboard-read", "clipboard-write"] if name == "chromium" else None
    context = browsers(name).new_context(viewport=DESKTOP, permissions=permissions)
    context.set_default_timeout(1000 * PATIENCE)
    page, errors, addresses = context.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    page.on("request", lambda request: addresses.append(request.url.removeprefix("blob:")))
    page.on("dialog", lambda dialog: dialog.accept())
    yield page
    page.evaluate("document.fullscreenElement && document.exitFullscreen()")  # Firefox would never resize
    page.set_viewport_size(PHONE)
    size = page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
    origin = page.evaluate("location.origin")
    context.close()
    assert size == list(PHONE.values())
    assert not (faults := errors + [url for url in addresses if not url.startswith((origin, "data:"))]), (
        faults
    )


def is_firefox(page):
    return page.context.browser.browser_type.name == "firefox"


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
    drop(page, {f"{name}.json": result.to_format("json").encode(), name: recording or HELLO.read_bytes()})
    expect(page.locator("#name")).to_have_text(name)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def word(page, text):
    return page.locator(".word").get_by_text(text, exact=True).first


def lines(page):
    return expect(page.locator(".line:not([hidden]) .words"))


def correct(page, text, typed):
    word(page, text).dblclick()
    page.keyboard.type(typed)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def type_in(field, text):
    """With keys, in place of what it holds. `fill` would pass a field that takes none."""
    field.click()
    press(field.page, "Control+a", "Backspace")
    field.page.keyboard.type(text)


def download(page, format):
    """The name and the text."""
    if is_firefox(page):
        page.evaluate(_CATCH_DOWNLOAD)
        button(page, format.upper()).click()
        return tuple(page.evaluate("downloaded"))
    with page.expect_download() as started:
        button(page, format.upper()).click()
    return started.value.suggested_filename, started.value.path().read_text(encoding="utf-8")


def downloaded_words(page):
    segments = json.loads(download(page, "json")[1])["segments"]
    return [(w["word"], w["start"], w["end"]) for segment in segments for w in segment["words"]]
