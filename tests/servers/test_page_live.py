"""Live captions in the page, and how they recover."""

import json

import pytest
from playwright.sync_api import expect

from speechseq.live.events import Commit, Final, Partial
from tests.servers.browsing import PHONE, button, download, downloaded_words, lines, said
from tests.servers.serving import Network, wait_until
from tests.support import RATE, WAKE, sound

WATCH_GUESSES = """() => {
    window.guesses = [];
    new MutationObserver(() => guesses.push(guess.textContent)).observe(guess, { childList: true });
}"""
COUNT_COLOURS = """(canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const colours = new Set(new Uint32Array(data.buffer));
    return { count: colours.size, marked: colours.has(0xff99d334) };
}"""
WATCH_MICROPHONE = """
    const { getUserMedia } = MediaDevices.prototype;
    MediaDevices.prototype.getUserMedia = async function (wanted) {
        return (window.microphone = await getUserMedia.call(this, wanted));
    };
"""


class Script:
    """Stands in for the server's end of each socket, and says only what a test makes it say."""

    def __init__(self, page):
        self.page, self.sockets, self.frames = page, [], []
        page.route_web_socket("**/page/listen*", self._accept)

    def _accept(self, socket):
        self.frames.append(frames := [])
        socket.on_message(lambda frame: frames.append(frame))
        self.sockets.append(socket)

    def wait_for(self, sockets=1, frames=1):
        wait_until(lambda: self._pump() and len(self.sockets) == sockets and len(self.frames[-1]) >= frames)

    def wait_for_end(self):
        wait_until(lambda: self._pump() and isinstance(self.frames[-1][-1], str))

    def _pump(self):
        self.page.wait_for_timeout(50)  # Playwright calls back only while it is called
        return True

    def send(self, event):
        self.sockets[-1].send(json.dumps(event.to_dict()))

    def say(self, text, start=0.0):
        segment = said(text, start, word_seconds=0.1)
        self.send(Final(segment.end, start, segment.end, text, segment.words))


@pytest.fixture
def script(real, page):
    page.add_init_script(WATCH_MICROPHONE)
    page.clock.install()
    script = Script(page)
    page.goto(real.url)
    button(page, "Press to talk").click()
    script.wait_for()
    return script


def status(page):
    return page.locator("#live-status")


def test_live_captions_with_wake_phrases(real, page):
    page.goto(real.url)
    page.evaluate(WATCH_GUESSES)
    expect(page.locator("#server-phrases")).to_contain_text("“Hey computer” and “goodnight moon”")
    field = page.get_by_label("Wake phrases")
    field.fill("a, hi")
    expect(page.locator("#phrases-status")).to_contain_text("'hi' is too short")
    field.fill("hey robot; hey robot stop")
    expect(page.locator("#phrases-status")).to_contain_text("will fire in its place")
    field.fill("r2d2")
    expect(page.locator("#phrases-status")).to_contain_text("write numbers")
    field.press("Enter")
    expect(status(page)).to_contain_text("write numbers")
    expect(button(page, "Press to talk")).to_be_visible()

    field.fill("purple monkey, kitchen lights")
    expect(page.locator("#phrases-status")).to_be_empty()
    field.press("Enter")
    expect(button(page, "Stop")).to_be_visible()
    # Not until the words come: on a slow machine their place would have scrolled away.
    page.wait_for_timeout(1000 * (len(sound(WAKE)) / RATE + 1))
    button(page, "Stop").press("Space")
    expect(status(page)).to_be_empty()
    expect(button(page, "Press to talk")).to_be_focused()
    expect(page.locator("mark")).to_contain_text("kitchen lights")
    assert page.evaluate("guesses.some(Boolean)") and page.locator("#guess").inner_text() == ""
    assert page.evaluate("getComputedStyle(guess).color !== getComputedStyle(settled).color")
    drawn = page.locator("canvas").evaluate(COUNT_COLOURS)
    assert drawn["count"] > 100 and drawn["marked"]
    wait_until(lambda: real.metric("open", kind="live") == 0)

    page.reload()
    assert "turn on the kitchen lights" in download(page, "txt")[1]
    page.wait_for_function("() => player.duration > 4")


def test_a_server_that_stalls_is_noticed_and_caught_up_with(real, recognizer, monkeypatch, page):
    network = Network(recognizer, monkeypatch)
    page.set_viewport_size(PHONE)
    page.goto(real.url)
    with network.held():
        button(page, "Press to talk").click()
        wait_until(lambda: page.wait_for_timeout(50) or network.calls)
        expect(status(page)).to_contain_text("The server is not answering. Still recording")
        expect(status(page)).to_be_in_viewport(ratio=1)
        button(page, "Stop").click()
        expect(status(page)).to_contain_text("The last words will follow")
    expect(status(page)).to_be_empty()
    expect(page.locator(".word").first).to_be_visible()
    expect(page.locator("#partial")).to_be_hidden()


def test_a_new_connection_gets_the_sound_that_has_no_caption(page, script):
    script.wait_for(frames=10)
    script.say("One two.")  # the first five blocks
    lines(page).to_have_text(["One two."])
    page.clock.run_for(21_000)
    expect(status(page)).to_contain_text("not answering")
    script.wait_for(sockets=2, frames=5)
    assert script.frames[1][:5] == script.frames[0][5:10]
    script.say("Three.")
    lines(page).to_have_text(["One two.", "Three."])
    assert downloaded_words(page)[-1] == ("Three.", 0.2, 0.3)

    script.send(Partial(1, "and four"))
    expect(page.locator("#guess")).to_have_text("and four")
    page.route("**/page/setup", lambda route: route.abort())
    script.sockets[-1].close(code=1011)
    page.clock.fast_forward(130_000)
    expect(status(page)).to_contain_text("two minutes. The words so far are kept.")
    lines(page).to_have_text(["One two.", "Three.", "and four"])
    expect(page.locator("#partial")).to_be_visible()
    assert page.evaluate("microphone.active") is False


def test_a_press_while_finishing_records_at_once(page, script):
    button(page, "Stop").click()
    script.wait_for_end()
    button(page, "Press to talk").click()
    expect(button(page, "Stop")).to_be_visible()
    assert page.evaluate("microphone.active")
    script.say("First.")
    script.sockets[0].close(code=1000)
    script.wait_for(sockets=2)
    script.say("Second.")
    lines(page).to_have_text(["First.", "Second."])
    assert downloaded_words(page)[1][1] == pytest.approx(0.04 * (len(script.frames[0]) - 1), abs=0.002)


def test_a_withdrawn_microphone(page, script):
    page.evaluate("microphone.getTracks()[0].stop()")
    script.wait_for_end()
    script.say("Last words.")
    script.sockets[0].close(code=1000)
    expect(status(page)).to_contain_text("The microphone was unplugged")
    lines(page).to_have_text(["Last words."])
    button(page, "Press to talk").click()
    script.wait_for(sockets=2)
    expect(status(page)).not_to_contain_text("microphone")


def test_captions_can_be_scrolled_enlarged_cleared_and_reloaded(page, script):
    for number in range(30):
        script.say(f"Line {number}.", number)
    expect(page.get_by_text("29.", exact=True)).to_be_in_viewport()
    page.locator("#transcript").hover()
    page.mouse.wheel(0, -5000)
    expect(page.locator("#follow")).to_be_visible()
    script.say("Line 30.", 30)
    expect(page.locator(".line time")).to_have_count(31)
    expect(page.get_by_text("0.", exact=True)).to_be_in_viewport()
    page.locator("#follow").click()

    button(page, "Full screen").click()
    page.wait_for_function("() => document.fullscreenElement")
    assert page.evaluate("parseFloat(getComputedStyle(transcript).fontSize)") > 32
    expect(page.get_by_text("30.", exact=True)).to_be_in_viewport()
    expect(button(page, "Stop")).to_be_in_viewport()
    button(page, "Leave full screen").click()

    button(page, "Clear").click()
    script.say("Afresh.", 31)
    lines(page).to_have_text(["Afresh."])
    button(page, "Undo").click()
    expect(page.locator(".line time")).to_have_count(32)
    button(page, "Redo").click()
    script.send(Commit(33, said("still", 32).words))
    script.send(Partial(33, "still talking"))
    expect(page.locator("#settled")).to_have_text("still")
    page.reload()
    lines(page).to_have_text(["Afresh.", "still talking"])


def test_a_server_that_is_gone_before_the_first_press(real, page):
    page.goto(real.url)
    page.clock.install()
    page.evaluate("() => { AudioWorklet.prototype.addModule = () => new Promise(() => {}); }")
    button(page, "Press to talk").click()
    page.clock.run_for(11_000)
    expect(status(page)).to_contain_text("The server does not answer")
