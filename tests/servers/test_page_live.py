"""Live captions in the page, and how they recover."""

import json
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from speechseq.audio.samples import as_pcm
from speechseq.live.events import Commit, Final, Partial
from tests.servers.browsing import (
    PHONE,
    button,
    download,
    downloaded_words,
    in_both_browsers,
    in_chromium,
    lines,
    press,
    said,
    type_in,
    word,
)
from tests.servers.serving import PATIENCE, Network, Served, rest_of, wait_until
from tests.support import HELLO, RATE, WAKE, sound

WATCH_GUESSES = """() => {
    window.guesses = [];
    new MutationObserver(() => guesses.push(guess.textContent)).observe(guess, { childList: true });
}"""
COUNT_COLOURS = """(canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const colours = new Set(new Uint32Array(data.buffer));
    return { count: colours.size, marked: colours.has(0xff99d334) };
}"""
# As the first page that kept transcripts left a talk that it had no time to save. Never change it.
STORE_VERSION_1_TALK = """async (segment) => {
    const { wavOf } = await import("./page/wav.js");
    const id = "old-talk";
    const entry = {
        version: 1, revision: "r.1", id, created: 1798329600000, name: "Live of old",
        isLive: true, isPartial: false, seconds: 1,
    };
    const content = { language: "en", segments: [segment], turns: [], warnings: [], wakes: [] };
    const file = wavOf(new Blob([new Int16Array(64000)]), 32000);
    await new Promise((resolve) => (indexedDB.open("speechseq", 1).onsuccess = ({ target }) => {
        const transaction = target.result.transaction("recordings", "readwrite");
        transaction.objectStore("recordings").put({ id, file, saved: 1798329600000 }, id);
        transaction.oncomplete = resolve;
    }));
    localStorage.setItem(`unsaved-${id}`, JSON.stringify({ entry, content }));
}"""
WATCH_PLACE = """() => {
    notices.hidden = true; // a slow machine would get one
    const watched = lines.lastChild;
    window.tops = [];
    // Scrolling follows a change before the next frame, and layout may follow that.
    window.seen = async () => {
        for (let frame = 0; frame < 3; frame++) {
            await new Promise(requestAnimationFrame);
            tops.push(watched.getBoundingClientRect().top);
        }
    };
}"""
WATCH_MICROPHONE = """if (window.MediaDevices) {
    const { getUserMedia } = MediaDevices.prototype;
    MediaDevices.prototype.getUserMedia = async function (wanted) {
        return (window.microphone = await getUserMedia.call(this, wanted));
    };
}"""


class Script:
    """Stands in for the server's end of each socket, and gives only the captions that a test says."""

    def __init__(self, page):
        self.page, self.sockets, self.frames = page, [], []
        self.is_stalled = False
        page.route_web_socket("**/page/listen*", self._accept)

    def _accept(self, socket):
        self.frames.append(frames := [])

        def take(frame):
            frames.append(frame)
            if len(frames) % 10 == 0 and not self.is_stalled:
                socket.send(json.dumps({"type": "heard", "at": 0.04 * len(frames)}))

        socket.on_message(take)
        self.sockets.append(socket)

    def wait_for(self, sockets=1, frames=1):
        wait_until(lambda: self._pump() and len(self.sockets) == sockets and len(self.frames[-1]) >= frames)

    def wait_for_end(self):
        wait_until(lambda: self._pump() and any(isinstance(frame, str) for frame in self.frames[-1]))

    def _pump(self):
        self.page.wait_for_timeout(50)  # Playwright calls back only while it is called
        return True

    def send(self, event):
        self.sockets[-1].send(json.dumps(event.to_dict()))

    def finish(self, text=None):
        self.wait_for_end()
        if text:
            self.say(text)
        self.sockets[-1].close(code=1000)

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


@in_chromium
def test_live_captions_with_wake_phrases(real, page):
    page.goto(real.url)
    page.evaluate(WATCH_GUESSES)
    expect(page.locator("#server-phrases")).to_contain_text("“Hey computer” and “goodnight moon”")
    field = page.get_by_label("Wake phrases")
    type_in(field, "a, hi")
    expect(page.locator("#phrases-status")).to_contain_text("'hi' is too short")
    type_in(field, "hey robot; hey robot stop")
    expect(page.locator("#phrases-status")).to_contain_text("will fire in its place")
    type_in(field, "r2d2")
    expect(page.locator("#phrases-status")).to_contain_text("write numbers")
    field.press("Enter")
    expect(status(page)).to_contain_text("write numbers")
    expect(button(page, "Continue talk")).to_be_visible()

    type_in(field, "purple monkey, kitchen lights")
    expect(page.locator("#phrases-status")).to_be_empty()
    field.press("Enter")
    expect(button(page, "Stop")).to_be_visible()
    # Not until the words come: on a slow machine their place would have scrolled away.
    page.wait_for_timeout(1000 * (len(sound(WAKE)) / RATE + 1))
    button(page, "Stop").press("Space")
    expect(status(page)).to_be_empty()
    expect(button(page, "Continue talk")).to_be_focused()
    expect(page.locator("mark")).to_contain_text("kitchen lights")
    assert page.evaluate("guesses.some(Boolean)") and page.locator("#guess").inner_text() == ""
    assert page.evaluate("getComputedStyle(guess).color !== getComputedStyle(settled).color")
    drawn = page.locator("canvas").evaluate(COUNT_COLOURS)
    assert drawn["count"] > 100 and drawn["marked"]
    wait_until(lambda: real.metric("open", kind="live") == 0)

    page.reload()
    assert "turn on the kitchen lights" in download(page, "txt")[1]
    page.wait_for_function("() => player.duration > 4")


@in_both_browsers
def test_tab_passes_every_field_and_each_takes_keys(real, page):
    page.goto(real.url)
    page.get_by_label("Names and terms").click()
    page.keyboard.type("Ann Lee")
    press(page, "Tab", "Tab", "Tab")
    page.keyboard.type("hey robotz")
    press(page, "Backspace", "Shift+Tab")
    expect(page.get_by_label("Um and uh")).to_be_focused()
    assert page.evaluate("[hotwords.value, phrases.value]") == ["Ann Lee", "hey robot"]


@in_chromium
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
    script.is_stalled = True
    page.wait_for_timeout(200)
    page.clock.run_for(21_000)
    expect(status(page)).to_contain_text("not answering")
    script.is_stalled = False
    script.wait_for(sockets=2, frames=5)
    assert script.frames[1][:5] == script.frames[0][5:10]
    script.say("Three.")
    lines(page).to_have_text(["One two.", "Three."])
    assert downloaded_words(page)[-1] == ("Three.", 0.2, 0.3)

    script.send(Partial(1, "and four"))
    expect(page.locator("#guess")).to_have_text("and four")
    page.route("**/page/setup", lambda route: route.abort())
    script.sockets[-1].close(code=1011)
    page.clock.fast_forward(600_000)
    expect(status(page)).to_contain_text("Still recording")
    button(page, "Stop").click()
    assert download(page, "txt")[0].endswith(".partial.txt")
    page.unroute("**/page/setup")
    script.wait_for(sockets=3)
    script.finish("And four, five.")
    lines(page).to_have_text(["One two.", "Three.", "And four, five."])
    expect(page.locator("#partial")).to_be_hidden()
    assert script.frames[2][0] == script.frames[1][2]
    recorded = 0.04 * (5 + 2 + len(script.frames[2]) - 1)
    page.wait_for_function("(seconds) => Math.abs(player.duration - seconds) < 0.01", arg=recorded)


def test_a_server_that_stops_gives_the_page_no_final_of_half_an_utterance(recognizer, monkeypatch):
    monkeypatch.setattr("speechseq.servers.scheduler.STOP_GRACE", 0)
    with Served(recognizer) as served, served.socket("/page/listen") as socket:
        socket.send(as_pcm(sound(HELLO)[: 2 * RATE]))
        while json.loads(socket.recv(PATIENCE))["type"] != "heard":
            pass
        served.server.should_exit = True
        events = rest_of(socket)
    assert events[-1]["code"] == "stopping" and "final" not in {event["type"] for event in events}


@in_both_browsers
def test_a_reload_while_recording_keeps_the_sound_and_the_talk_goes_on(page, script):
    script.wait_for(frames=10)
    script.say("One two.")
    script.send(Partial(1, "and thr"))
    script.wait_for(frames=len(script.frames[0]) + 60)
    name = page.locator("#name").inner_text()
    page.reload()
    script.wait_for(sockets=2)
    script.finish("And three.")
    assert len(script.frames[1]) > 25 and script.frames[1][:20] == script.frames[0][5:25]
    lines(page).to_have_text(["One two.", "And three."])
    expect(page.locator("#warnings")).to_contain_text("partial: the talk was interrupted")
    expect(status(page)).to_be_empty()
    recorded = 0.04 * (5 + len(script.frames[1]) - 1)
    page.wait_for_function("(seconds) => Math.abs(player.duration - seconds) < 0.01", arg=recorded)

    page.goto(page.url.partition("#")[0])
    button(page, f"Continue “{name}”").click()
    script.wait_for(sockets=3)
    word(page, "One").click()
    press(page, "Enter", "Space")
    assert page.evaluate("player.paused")  # or the microphone would hear it
    button(page, "Stop").click()
    script.finish("Four.")
    lines(page).to_have_text(["One two.", "And three.", "Four."])
    assert downloaded_words(page)[-1][1] == pytest.approx(recorded, abs=0.002)
    page.wait_for_function("(seconds) => player.duration > seconds + 0.01", arg=recorded)


@in_both_browsers
def test_a_talk_that_an_earlier_page_kept_goes_on_at_its_own_rate(real, page):
    script = Script(page)
    page.goto(real.url)
    expect(page.locator("#model")).not_to_be_empty()
    page.evaluate(STORE_VERSION_1_TALK, said("Hello again.", 0.5).to_dict())
    page.reload()
    button(page, "Continue “Live of old”").click()
    script.wait_for()
    button(page, "Stop").click()
    script.finish("More.")
    lines(page).to_have_text(["Hello again.", "More."])
    assert "sample_rate=32000" in script.sockets[0].url and len(script.frames[0][0]) == 2 * 1280
    assert downloaded_words(page)[-1] == ("More.", 2, 2.1)
    page.wait_for_function("() => player.duration > 2")


def test_sound_that_the_server_failed_on_is_sent_again(page, script):
    script.wait_for(frames=10)
    script.send(Partial(0.3, "so"))
    script.sockets[0].send(json.dumps({"type": "error", "code": "internal_error", "message": "it failed"}))
    script.sockets[0].close(code=1011)
    expect(status(page)).to_contain_text("Something went wrong on the server")
    expect(page.locator("#partial")).to_be_visible()
    button(page, "Continue talk").click()
    script.wait_for(sockets=2)
    script.finish("So far.")
    lines(page).to_have_text(["So far."])
    assert script.frames[1][:10] == script.frames[0][:10]


def test_talks_have_different_names_and_can_be_renamed(page, script):
    page.clock.set_fixed_time("2030-01-01T10:00")
    for number in (1, 2, 3):
        script.wait_for(sockets=number)
        button(page, "Stop").click()
        script.finish("Hello.")
        if number < 3:
            button(page, "New talk").click()
    names = page.locator("#kept a span")
    expect(names).to_have_count(3)
    assert len(set(names.all_inner_texts())) == 3
    for keys in ("Never mind", "Escape"), ("Budget v1.2: Q&A", "Enter"):
        button(page, "Rename this transcript").click()
        page.keyboard.type(keys[0])
        press(page, keys[1])
    page.reload()
    expect(names.filter(has_text="Budget")).to_have_count(1)
    assert download(page, "txt") == ("Budget v1.2- Q&A.txt", "Hello.\n")


def test_a_second_tab_shows_the_talk_and_leaves_it_to_the_first(page, script):
    script.say("One.")
    expect(page.locator("#kept li")).to_have_count(1)
    other = page.context.new_page()
    other.goto(page.url)
    lines(other).to_have_text(["One."])
    button(other, "Continue talk").click()
    expect(status(other)).to_contain_text("Another tab is adding to this talk")
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    button(page, "Clear").click()
    script.say("Two.", 1)
    lines(other).to_have_text(["Two."])
    assert questions == ["Clear all the text of this talk? Undo can bring it back."]
    button(page, "Stop").click()
    script.finish()
    expect(other.locator("#partial")).to_be_hidden()
    expect(other.locator("#kept li")).to_have_count(1)


@in_both_browsers
def test_large_captions_on_a_phone_only_ever_move_up(page, script):
    page.set_viewport_size(PHONE)
    for number in range(8):
        script.say(f"This is line number {number} of the talk.", number)
    button(page, "More").click()
    button(page, "Full screen").click()
    expect(page.get_by_text("7", exact=True)).to_be_in_viewport()
    page.evaluate(WATCH_PLACE)
    long = "and this one goes on for a good while longer than the others"
    for number in range(8, 11):
        for text in (long[:12], long, long[:30], long):
            script.send(Partial(number + 1, text))
            expect(page.locator("#guess")).to_have_text(text)
            page.evaluate("seen()")
        script.say(long if number % 2 else long[:30], number)
        expect(page.locator("#guess")).to_be_empty()
        page.evaluate("seen()")
    tops = page.evaluate("tops")
    assert tops[-1] < tops[0] and max(later - top for top, later in pairwise(tops)) <= 1, tops


def test_a_press_while_finishing_records_at_once(page, script):
    button(page, "Stop").click()
    script.wait_for_end()
    button(page, "Continue talk").click()
    expect(button(page, "Stop")).to_be_visible()
    assert page.evaluate("microphone.active")
    script.say("First.")
    script.sockets[0].close(code=1000)
    script.wait_for(sockets=2)
    script.say("Second.")
    lines(page).to_have_text(["First.", "Second."])
    assert downloaded_words(page)[1][1] == pytest.approx(0.04 * (len(script.frames[0]) - 1), abs=0.002)


@in_both_browsers
def test_a_withdrawn_microphone(page, script):
    page.evaluate("microphone.getTracks()[0].stop()")
    script.wait_for_end()
    script.say("Last words.")
    script.sockets[0].close(code=1000)
    expect(status(page)).to_contain_text("The microphone was unplugged")
    lines(page).to_have_text(["Last words."])
    button(page, "Continue talk").click()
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
    lines(page).to_have_text(["Afresh.", "still talking"])  # as they are, since there is no sound of them


def test_a_server_that_is_gone_before_the_first_press(real, page):
    page.goto(real.url)
    page.clock.install()
    page.evaluate("() => { AudioWorklet.prototype.addModule = () => new Promise(() => {}); }")
    button(page, "Press to talk").click()
    page.clock.run_for(11_000)
    expect(status(page)).to_contain_text("The server does not answer")
