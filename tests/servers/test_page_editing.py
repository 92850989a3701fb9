"""Correcting a saved result in the page, playing it, and finding it again."""

import json
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from speechseq.formats.writers import WRITERS
from speechseq.results import Segment, Word
from tests.servers.browsing import (
    PHONE,
    button,
    correct,
    download,
    downloaded_words,
    drop,
    in_both_browsers,
    lines,
    made_by_ffmpeg,
    open_result,
    result_of,
    said,
    type_in,
    word,
)
from tests.support import HELLO

FIRST, SECOND = "Ask ~Shivon, not Ann.", "Is ann ~planning <b>this</b>?"
TALK = result_of(said(FIRST, 0.5, "Speaker 1"), said(SECOND, 2.5, "Speaker 2"))
TEXTS = [segment.text for segment in TALK.segments]
DOLBY = "-c:v libx264 -pix_fmt yuv420p -c:a ac3 -ar 48000"
RETIME = """async ([segment, text]) => {
    const { withText } = await import("./page/sheet/retiming.js");
    return withText(segment, text).words.map(({ word, start, end }) => [word, start, end]);
}"""
WATCH_SPOKEN = """() => {
    window.spoken = new Set();
    const note = () => spoken.add(document.querySelector(".playing")?.textContent);
    new MutationObserver(note).observe(lines, { subtree: true, attributeFilter: ["class"] });
}"""
# As the first page that kept transcripts stored them. Never change it.
STORE_VERSION_1 = """(version) => new Promise((resolve) => {
    indexedDB.open("speechseq", 1).onsuccess = ({ target }) => {
        const transaction = target.result.transaction(["entries", "contents"], "readwrite");
        const id = `kept-${version}`;
        const words = [
            { word: "Hello.", start: 1, end: 2, probability: 0.5, speaker: "Ann", overlap: false },
        ];
        transaction.objectStore("entries").put({
            version, revision: "r", id, created: 1798329600000, name: `old ${version}.wav`,
            isLive: false, isPartial: true, seconds: 2,
        }, id);
        transaction.objectStore("contents").put({
            language: "en", segments: [{ start: 1, end: 2, text: "Hello.", speaker: "Ann", words }],
            turns: [{ start: 1, end: 2, speaker: "Ann" }], warnings: ["the upload has gaps"],
            wakes: [{ phrase: "hey computer", start: 0, end: 1 }],
        }, id);
        transaction.oncomplete = resolve;
    };
})"""


@in_both_browsers
def test_corrections_keep_times_and_reach_every_download(real, page):
    open_result(page, real, TALK)
    expect(page.locator(".word.doubtful")).to_have_text(["Shivon,", "planning"])
    page.evaluate("player.playbackRate = 0")
    word(page, "Shivon,").click()
    assert page.evaluate("[player.currentTime, player.paused]") == [pytest.approx(0.75), False]
    page.keyboard.type("Siobhan\n")
    lines(page).to_have_text(["Ask Siobhan, not Ann.", TEXTS[1]])
    assert not page.evaluate("player.paused")
    expect(word(page, "Siobhan,")).to_be_focused()

    first = TALK.segments[0]
    words = (first.words[0], replace(first.words[1], word="Siobhan,", probability=1.0), *first.words[2:])
    corrected = result_of(replace(first, text="Ask Siobhan, not Ann.", words=words), TALK.segments[1])
    for format in WRITERS:
        assert download(page, format) == (f"talk.{format}", corrected.to_format(format))
    button(page, "Copy").click()
    expect(page.locator("#download-status")).to_have_text("Copied.")
    assert page.evaluate("navigator.clipboard.readText()") == corrected.to_format("txt")

    page.keyboard.press("Control+z")
    lines(page).to_have_text(TEXTS)
    expect(button(page, "Undo")).to_be_disabled()  # all its keys were one step
    button(page, "Redo").click()
    correct(page, "not", "never")
    page.keyboard.press("Escape")
    page.keyboard.press("Delete")
    page.keyboard.press("Enter")
    lines(page).to_have_text(["Ask Siobhan, Ann.", TEXTS[1]])


def test_new_words_take_the_times_of_those_they_replace(real, page):
    page.goto(real.url)
    spaced = Segment(0, 5, "a b c", (Word("a", 1, 2, 1), Word("b", 2, 3, 1), Word("c", 4, 5, 1)))
    unspaced = Segment(
        1, 4, "我们去北京", (Word("我们", 1, 2, 1), Word("去", 2, 3, 1), Word("北京", 3, 4, 1))
    )
    a, b, c = ["a", 1, 2], ["b", 2, 3], ["c", 4, 5]
    for segment, text, words in [
        (spaced, " A,\u00a0b\n c ", [["A,", 1, 2], b, c]),
        (spaced, "ab c", [["ab", 1, 3], c]),
        (spaced, "a x yyy c", [a, ["x", 2, 2.25], ["yyy", 2.25, 3], c]),
        (spaced, "a b new c", [a, b, ["new", 3, 3.4], c]),
        (spaced, "so a b c", [["so", 0.6, 1], a, b, c]),
        (spaced, "a c", [a, c]),
        (spaced, "b b c", [["b", 1, 2], b, c]),
        (spaced, "a c c", [a, ["c", 2, 3], c]),
        (spaced, "", []),
        (unspaced, "我们到北京", [["我们", 1, 2], ["到", 2, 3], ["北京", 3, 4]]),
    ]:
        assert page.evaluate(RETIME, [segment.to_dict(), text]) == words, text


def test_doubtful_words_and_replacing_on_a_phone(real, page):
    page.set_viewport_size(PHONE)
    open_result(page, real, TALK)
    button(page, "doubtful").click()
    expect(word(page, "Shivon,")).to_be_focused()
    button(page, "Correct").click()
    page.keyboard.press("Enter")  # it was right after all
    page.keyboard.press("F8")
    expect(page.locator(".word.doubtful")).to_be_focused()
    page.keyboard.type("doing\n")
    page.keyboard.press("F8")
    expect(page.get_by_text("No doubtful words are left.")).to_be_in_viewport()

    button(page, "More").click()
    button(page, "Find").click()
    page.keyboard.type("ann")
    expect(page.locator("#match-count")).to_have_text("1 of 2")
    type_in(page.get_by_label("Replace with"), "Ann $& Lee")
    button(page, "Replace").click()
    expect(page.locator(".word.current")).to_have_text("ann")
    button(page, "Undo").click()
    button(page, "Replace all").click()
    lines(page).to_have_text(["Ask Shivon, not Ann $& Lee.", "Is Ann $& Lee doing <b>this</b>?"])
    expect(word(page, "Ask")).to_be_in_viewport()
    button(page, "Undo").click()
    type_in(page.get_by_label("Find"), "s")
    expect(page.locator("#match-count")).to_have_text("No match")
    page.get_by_label("Whole words").uncheck()
    expect(page.locator("#match-count")).to_have_text("1 of 4")


def test_speakers_are_renamed_and_reassigned(real, page):
    open_result(page, real, TALK)
    button(page, "Speaker 1").click()
    page.keyboard.type("<i>Ann\n")
    word(page, "planning").click()
    button(page, "Split line").click()
    button(page, "Speaker").click()
    page.locator("#other-speakers button").click()
    expect(page.locator(".speaker")).to_have_text(["<i>Ann", "Speaker 2", "<i>Ann"])
    result = json.loads(download(page, "json")[1])
    spoken = [(0.5, 1.5, "<i>Ann"), (2.5, 3, "Speaker 2"), (3, 3.5, "<i>Ann")]
    for part in ("segments", "turns"):
        assert [(item["start"], item["end"], item["speaker"]) for item in result[part]] == spoken
    assert all(w["speaker"] == s["speaker"] for s in result["segments"] for w in s["words"])
    assert (
        download(page, "rttm")[1].splitlines()[2] == "SPEAKER talk 1 3.000 0.500 <NA> <NA> _i_Ann <NA> <NA>"
    )
    for _ in range(3):
        button(page, "Undo").click()
    page.evaluate("player.pause(); player.playbackRate = 0")
    page.keyboard.press("Space")  # is not for the button that was clicked last
    assert not page.evaluate("player.paused")
    assert download(page, "json")[1] == TALK.to_format("json")


@in_both_browsers
def test_a_reload_and_back_lose_nothing(real, page):
    open_result(page, real, TALK)
    correct(page, "Shivon,", "Siobhan")
    page.reload()  # in the midst of typing
    lines(page).to_have_text(["Ask Siobhan, not Ann.", TEXTS[1]])
    page.wait_for_function("() => player.duration > 3")
    correct(page, "Ask", "Ask")
    page.evaluate("history.back()")
    expect(page.locator("#welcome")).to_be_visible()
    page.get_by_role("link", name="talk.wav").click()
    assert downloaded_words(page)[1] == ("Siobhan,", 0.75, 1)


@in_both_browsers
def test_a_second_tab_follows_and_a_clash_makes_a_copy(real, page):
    open_result(page, real, TALK)
    expect(page.locator("#kept li")).to_have_count(1)
    other = page.context.new_page()
    other.goto(page.url)
    correct(other, "not", "or\n")
    lines(page).to_have_text(["Ask Shivon, or Ann.", TEXTS[1]])
    correct(page, "Ask", "Tell\n")
    lines(other).to_have_text(["Tell Shivon, or Ann.", TEXTS[1]])
    expect(page.locator("#kept li")).to_have_count(1)

    # A tab that sleeps hears of no change.
    other.evaluate("() => { BroadcastChannel.prototype.postMessage = () => {}; }")
    page.evaluate("addEventListener('focus', (event) => event.stopImmediatePropagation(), true)")
    correct(other, "or", "nor\n")
    other.evaluate("import('./page/kept/library.js').then(({ whenSaved }) => whenSaved())")
    correct(page, "or", "and\n")
    expect(page.locator("#kept a span")).to_have_count(2)
    expect(page.locator("#name")).to_have_text("Copy of talk.wav")
    lines(other).to_have_text(["Tell Shivon, nor Ann.", TEXTS[1]])

    button(page, "Delete all").click()
    expect(other.locator("#page-status")).to_contain_text("deleted in another tab")
    expect(other.locator("#library")).to_be_hidden()
    page.goto(f"{real.url}/#gone")
    expect(page.locator("#page-status")).to_contain_text("not kept in this browser")


def test_what_an_earlier_page_kept_opens(real, page):
    open_result(page, real, TALK)
    for version in (1, 99):
        page.evaluate(STORE_VERSION_1, version)
    page.reload()
    page.get_by_role("link", name="old 1.wav").click()
    expect(page.locator("#lines > p")).to_have_text(["hey computer · 0:00", "0:01AnnHello."])
    expect(page.locator("#warnings li")).to_have_text(
        ["This file has gaps.", "This transcript is partial: it ends at 0:02."]
    )
    with page.expect_file_chooser() as chooser:
        button(page, "Add its recording to listen").click()
    chooser.value.set_files(HELLO)
    page.wait_for_function("() => player.duration > 3")
    page.get_by_role("link", name="old 99.wav").click()
    expect(page.locator("#page-status")).to_contain_text("newer speechseq")


def test_a_browser_that_keeps_nothing_says_so(real, page):
    page.add_init_script(
        "IDBObjectStore.prototype.put = () => { throw new DOMException('', 'QuotaExceededError') }"
    )
    open_result(page, real, TALK)
    expect(page.locator("#page-status")).to_contain_text("no room to keep your work")
    assert download(page, "json")[1] == TALK.to_format("json")


def test_text_that_was_corrected_in_the_json_wins_over_its_words(real, page):
    page.goto(real.url)
    edited = said("one too three", 1).to_dict() | {"text": "one two three"}
    wordless = {"start": 4, "end": 6, "text": " ab cd"}
    drop(page, {"a.json": json.dumps({"segments": [edited, wordless]}).encode("utf-16")})
    assert downloaded_words(page) == [
        ("one", 1, 1.25),
        ("two", 1.25, 1.5),
        ("three", 1.5, 1.75),
        ("ab", 4, 5),
        ("cd", 5, 6),
    ]


def test_the_spoken_word_is_followed_through_an_hour(real, page, tmp_path):
    texts = [" ".join(f"w{line}x{index}" for index in range(10)) for line in range(1000)]
    hour = result_of(*(said(text, 3.6 * line) for line, text in enumerate(texts)))
    recording = made_by_ffmpeg(tmp_path / "hour.flac", "-f lavfi -i anullsrc=r=8000:cl=mono -t 3600")
    open_result(page, real, hour, "hour.flac", recording)
    page.wait_for_function("() => player.readyState > 1")
    page.evaluate("player.currentTime = 2700")
    expect(page.locator(".playing")).to_have_text("w750x0")  # although it is paused
    expect(page.locator(".playing")).to_be_in_viewport()
    page.locator("#transcript").hover()
    page.mouse.wheel(0, -3000)
    expect(page.locator("#follow")).to_be_visible()
    page.locator("#follow").click()
    expect(page.locator(".playing")).to_be_in_viewport()

    page.evaluate("""() => {
        window.drawn = 0;
        const count = (changes) => changes.forEach((change) => (drawn += change.addedNodes.length));
        new MutationObserver(count).observe(lines, { childList: true });
        player.playbackRate = 0;
    }""")
    correct(page, "w750x1", "right\n")
    assert page.evaluate("drawn") == 1

    page.get_by_label("Speed").select_option("2")
    assert page.evaluate("player.playbackRate") == 2
    page.locator("#transcript").evaluate("(box) => (box.style.height = '60px')")  # so that it soon leaves
    word(page, "w750x9").click()
    page.wait_for_function("() => player.currentTime > 2708 && !player.pause()")
    expect(page.locator(".playing")).to_be_in_viewport()


def test_short_words_are_marked_and_space_pauses(real, page):
    open_result(page, real, result_of(said("a b c d", 0.5, word_seconds=0.02)))
    page.evaluate(WATCH_SPOKEN)
    # Frames come from the test's clock and the position from the test, so a busy machine drops none.
    page.clock.install()
    page.evaluate("player.playbackRate = 0")
    word(page, "a").click()
    for seconds in (0.5, 0.52, 0.54, 0.56):
        page.evaluate(
            "(value) => Object.defineProperty(player, 'currentTime', { value, configurable: true })", seconds
        )
        page.clock.run_for(20)
    assert page.evaluate("[...spoken].filter(Boolean)") == list("abcd")
    page.keyboard.press("Space")
    assert page.evaluate("player.paused")
    expect(page.locator(".playing")).to_have_text("d")
    page.keyboard.press("F2")
    page.keyboard.press("Control+Space")
    assert not page.evaluate("player.paused")


@pytest.mark.parametrize(
    ("page", "name", "codecs", "has_picture", "sound_from"),
    [
        ("chromium", "plain.mp4", "-c:v libx264 -pix_fmt yuv420p -c:a aac", True, "file"),
        ("chromium", "dolby.mp4", DOLBY, True, "dub"),
        pytest.param("firefox", "dolby.mp4", DOLBY, True, "dub", marks=pytest.mark.slow),
        ("chromium", "old.avi", "-c:v mpeg4 -c:a pcm_s16le", False, "player"),
    ],
    indirect=["page"],
)
def test_a_film_shows_its_cues_and_has_sound(real, page, tmp_path, name, codecs, has_picture, sound_from):
    inputs = ["-f", "lavfi", "-i", "color=size=160x90:rate=5:duration=5", "-i", HELLO]
    film = made_by_ffmpeg(tmp_path / name, codecs, *inputs)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    open_result(page, real, TALK, name, film)
    sounding = "dub" if sound_from == "dub" else "player"
    page.wait_for_function(f"() => {sounding}.duration > 3 && player.readyState > 1")
    word(page, "planning").click()
    decodes = f"{sounding}.webkitAudioDecodedByteCount !== 0"  # which Firefox does not count
    page.wait_for_function(f"() => {sounding}.currentTime > 3 && {decodes}")
    assert any(url.endswith("/page/sound") for url in asked) == (sound_from != "file")
    assert (page.locator("#player").bounding_box()["height"] > 200) == has_picture
    if has_picture:
        correct(page, "Shivon,", "Siobhan\n")
        page.wait_for_function("() => player.textTracks[0]?.cues?.[0]?.text.includes('Siobhan')")
        assert page.evaluate("[...player.textTracks].map(({ mode }) => mode)") == ["showing"]
        page.evaluate("player.pause()")
        page.wait_for_function("() => dub.paused")
    else:
        expect(page.locator("#player-status")).to_contain_text("cannot show this file\u2019s picture")
