"""In headless Chromium, with a recording as its microphone."""

import base64
import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from speechseq.servers.guard import Access
from tests.servers.serving import PATIENCE, Served, wait_until
from tests.support import HELLO, HELLO_TEXT, RATE, WAKE, sound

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
DROP = """([name, content]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(content), (c) => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""
WATCH_GUESSES = """() => {
    window.guesses = [];
    new MutationObserver(() => guesses.push(guess.textContent)).observe(guess, { childList: true });
}"""
COUNT_COLOURS = """(canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const colours = new Set(new Uint32Array(data.buffer));
    return { count: colours.size, marked: colours.has(0xff99d334) };
}"""

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def page(browser):
    """As wide as a small phone. No script may fail, and nothing may come from elsewhere or overflow."""
    page, errors, addresses = browser.new_page(viewport={"width": 320, "height": 640}), [], []
    page.set_default_timeout(1000 * PATIENCE)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    page.on("request", lambda request: addresses.append(request.url.removeprefix("blob:")))
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert errors == [] and all(address.startswith(page.url) for address in addresses)
    page.close()


def drop(page, name, content):
    page.evaluate(DROP, [name, base64.b64encode(content).decode()])


def test_live_captions_by_keyboard(real, page):
    page.goto(real.url)
    page.evaluate(WATCH_GUESSES)
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    page.keyboard.type("kitchen lights\n")
    expect(page.locator("#talk")).to_have_text("Stop")
    page.keyboard.press("Shift+Tab")
    # Not until the words come: on a slow machine their place would have scrolled away.
    page.wait_for_timeout(1000 * (len(sound(WAKE)) / RATE + 1))
    page.keyboard.press("Space")
    expect(page.locator("#live-status")).to_be_empty()
    expect(page.get_by_role("button", name="Press to talk")).to_be_focused()
    assert "turn on the kitchen lights" in page.locator("#finals").inner_text()
    assert page.locator("mark").inner_text().startswith("kitchen lights")
    assert page.evaluate("guesses.some(Boolean)") and page.locator("#guess").inner_text() == ""
    assert page.evaluate("getComputedStyle(guess).color !== getComputedStyle(settled).color")
    drawn = page.locator("canvas").evaluate(COUNT_COLOURS)
    assert drawn["count"] > 100 and drawn["marked"]
    wait_until(lambda: real.metric("open", kind="live") == 0)


def test_a_dropped_file(real, page):
    page.goto(real.url)
    name = "<img src=x onerror=alert(1)>.wav"
    drop(page, name, HELLO.read_bytes())
    expect(page.get_by_role("link")).to_have_text(["SRT", "VTT", "TXT"])
    assert page.locator("#file-name").inner_text() == name
    assert page.locator(".word").all_inner_texts() == HELLO_TEXT.split()
    words = real.upload(response_format="verbose_json", timestamp_granularities="word").json()["words"]
    page.evaluate("player.playbackRate = 0")
    page.get_by_role("button", name="leaving").click()
    assert page.evaluate("player.currentTime") == pytest.approx(words[8]["start"], abs=0.01)
    for key in ("Home", "ArrowRight", "Enter"):
        page.keyboard.press(key)
    assert page.evaluate("player.currentTime") == pytest.approx(words[1]["start"], abs=0.01)
    for beginning in ("1\n00:00:00,", "WEBVTT", HELLO_TEXT):
        page.keyboard.press("Tab")
        with page.expect_download() as download:
            page.keyboard.press("Enter")
        assert download.value.path().read_text().startswith(beginning)


def test_a_key_errors_and_cancelling(babbler, network, page):
    with Served(babbler, Access(api_key="open sesame")) as served:
        page.goto(served.url)
        page.get_by_label("API key").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.locator("#key-status")).to_contain_text("missing or wrong")
        page.get_by_label("API key").fill("open sesame")
        page.keyboard.press("Enter")
        expect(page.locator("#unlock")).to_be_hidden()

        page.get_by_label("Wake phrase").fill("r2d2")
        page.keyboard.press("Enter")
        expect(page.locator("#live-status")).to_contain_text("write numbers")
        drop(page, "notes.txt", b"these are not sounds" * 99)
        expect(page.locator("#file-status")).to_contain_text("not audio")

        with network.held():
            with page.expect_file_chooser() as chooser:
                page.get_by_role("button", name="Choose a file").press("Enter")
            chooser.value.set_files(HELLO)
            expect(page.get_by_role("progressbar")).to_be_visible()
            page.get_by_role("button", name="Cancel").click()
            expect(page.locator("#file-status")).to_have_text("Cancelled")
        expect(page.get_by_role("progressbar")).to_be_hidden()


def test_doubtful_words_are_shaded_and_stay_text(quick, page):
    words = [
        {"word": word, "start": 0, "end": 1, "probability": probability}
        for word, probability in (("sure", 0.99), ("<b>unsure</b>", 0.4))
    ]
    line = json.dumps({"seconds": 1, "duration": 2, "segment": {"start": 0, "words": words}})
    page.route("**/page/transcript", lambda route: route.fulfill(body=line + "\n"))
    page.goto(quick.url)
    drop(page, "a.wav", HELLO.read_bytes())
    expect(page.locator(".doubtful")).to_have_text(["<b>unsure</b>"])
    assert page.locator("progress").get_attribute("value") == "0.5"
