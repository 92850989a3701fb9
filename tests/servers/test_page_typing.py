"""The page's transcript under real keys, and the times of what is typed."""

import json
import random
import re
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from speechseq.formats.cues import USUAL_LAYOUT, cues_of
from speechseq.formats.saved import read_result
from tests.servers.browsing import (
    PHONE,
    button,
    download,
    downloaded_words,
    in_both_browsers,
    lines,
    open_result,
    press,
    result_of,
    said,
    type_in,
    word,
)
from tests.support import encode, silence

TEXTS = ["Ask Shivon, not Ann.", "She knows the way.", "We leave at noon today."]
TALK = result_of(*(said(text, start, "Ann", 0.4) for text, start in zip(TEXTS, (4, 11, 12.6), strict=True)))
MISSED = "Nobody wrote this sentence down at all."
RESULT = """async () => {
    const { library } = await import("./page/kept/library.js");
    const { resultJson } = await import("./page/sheet/writing.js");
    return resultJson(library.current);
}"""


@pytest.fixture
def talk(real, page, tmp_path):
    encode(path := tmp_path / "talk.flac", silence(40), "flac")
    open_result(page, real, TALK, path.name, path.read_bytes())
    page.wait_for_function("() => player.duration")
    page.evaluate("() => { HTMLMediaElement.prototype.play = async () => {}; }")


def cues_in(page):
    return cues_of(read_result(page.evaluate(RESULT).encode(), "the page"), USUAL_LAYOUT)


def check_cues(page):
    cues = cues_in(page)
    assert all(cue.end_ms <= later.start_ms for cue, later in pairwise(cues)), cues
    for cue in cues:
        letters = len(" ".join(cue.lines).removeprefix("[Ann] "))
        assert cue.end_ms - cue.start_ms >= max(1000 * letters / 30, 200), cues


def paste(page, text):
    page.evaluate("(text) => navigator.clipboard.writeText(text)", text)
    press(page, "Control+v")


@in_both_browsers
def test_keys_act_as_in_any_editor(page, talk):
    def shows(*first):
        lines(page).to_have_text([*first, TEXTS[2]])

    for key in ("Backspace", "Delete"):
        word(page, "Shivon,").click()
        press(page, key)
        page.keyboard.type("Siobhan")
        shows("Ask Siobhan, not Ann.", TEXTS[1])
        press(page, "Control+z")
        shows(*TEXTS[:2])
    press(page, "Delete", "Enter")
    shows("Ask not Ann.", TEXTS[1])

    word(page, "way.").click()
    press(page, "Control+x", "Enter")
    word(page, "not").click()
    press(page, "Control+v")
    page.keyboard.type(" to")
    shows("Ask way to Ann.", "She knows the")
    press(page, "Shift+Enter")
    page.keyboard.type("Dear ")
    shows("Ask way to", "Dear Ann.", "She knows the")
    press(page, "Home", "Backspace", "End", "Delete")
    shows("Ask way to Dear Ann. She knows the")
    paste(page, "One.\r\n\r\nTwo.\nThree, ")
    page.keyboard.type("and ")
    shows("Ask way to Dear Ann. One.", "Two.", "Three, and She knows the")
    press(page, "Enter")

    start, end = word(page, "Dear").bounding_box(), word(page, "She").bounding_box()
    page.mouse.move(start["x"] + 1, start["y"] + 8)
    page.mouse.down()
    page.mouse.move(end["x"] + 1, end["y"] + 8, steps=3)
    page.mouse.up()
    page.keyboard.type("Bob. ")
    shows("Ask way to Bob. She knows the")
    press(page, "Escape")
    shows("Ask way to Dear Ann. One.", "Two.", "Three, and She knows the")


@pytest.mark.parametrize(
    ("at", "keys", "typed", "spared"),
    [
        ("Ann.", ["F2", "End"], f" {MISSED}", 13),
        ("She", ["F2", "Home"], f"{MISSED} ", 13),
        ("Ask", ["Shift+Enter"], MISSED, 13),
        ("Ann.", ["F2", "End", "Shift+Enter"], MISSED, 13),
        ("not", [], f"{MISSED} Not", 10),  # no pause is near, so the nearest words make way
        ("way.", ["F2", "End"], f" {MISSED}", 8),
    ],
)
def test_a_missed_sentence_gets_its_time(page, talk, at, keys, typed, spared):
    word(page, at).click()
    press(page, *keys)
    page.keyboard.type(typed + "\n")
    words = downloaded_words(page)
    first = [text for text, _, _ in words].index("Nobody")
    assert words[first + 6][2] - words[first][1] >= len(MISSED) / 22
    assert all(early[2] <= late[1] for early, late in pairwise(words))
    assert len({(w.word, w.start, w.end) for s in TALK.segments for w in s.words} & set(words)) >= spared
    check_cues(page)


@in_both_browsers
def test_a_line_is_added_and_timed_on_a_phone(page, talk):
    def choose(name):
        button(page, "More").click()
        button(page, name).click()

    page.set_viewport_size(PHONE)
    choose("Add line")
    press(page, "Enter")
    expect(button(page, "Undo")).to_be_disabled()  # an empty one is no edit
    choose("Add line")
    page.keyboard.type(MISSED + "\n")
    lines(page).to_have_text([TEXTS[0], MISSED, *TEXTS[1:]])
    choose("Times")
    for start, end, message in [
        ("soon", "9", "is not a time"),
        ("9", "8", "must come after"),
        ("8", "8.1", "need at least"),
        ("8", "11.5", "Another line lasts from 0:11.0 to 0:12.6"),
        ("20", "1:00", "after the end of the recording"),
    ]:
        type_in(page.get_by_label("Start", exact=True), start)
        type_in(page.get_by_label("End", exact=True), end + "\n")
        expect(page.locator("#times-status")).to_contain_text(message)
    page.evaluate("player.currentTime = 20.25")
    button(page, "Start at the player").click()
    type_in(page.get_by_label("End", exact=True), "00:00:23,500\n")
    lines(page).to_have_text([*TEXTS, MISSED])
    assert cues_in(page)[-1][:2] == (20_250, 23_500)
    button(page, "Download").click()
    assert download(page, "rttm")[1].splitlines()[-1].split()[3:5] == ["20.250", "3.250"]

    page.locator(".speaker").first.click()
    page.keyboard.type("Professor Annabelle Featherstonehaugh-Cholmondeley\n")
    for size in (PHONE, {"width": 1000, "height": 700}):
        page.set_viewport_size(size)
        assert page.locator(".speaker").first.evaluate("(name) => name.scrollWidth <= name.clientWidth")


class Editor:
    """The plain model: a history of lines of words. Each edit is made in the page too."""

    def __init__(self, page, rng):
        self.page, self.rng = page, rng
        self.done, self.undone = [[text.split() for text in TEXTS]], []

    def edit(self):
        text = [list(words) for words in self.done[-1]]
        line = self.rng.randrange(len(text))
        at = self.rng.randrange(len(text[line]))
        self.page.locator(".words").nth(line).locator(".word").nth(at).click()
        self.rng.choice([self.replace, self.delete, self.add, self.split, self.join])(text, line, at)
        if self.rng.random() < 0.7:
            press(self.page, "Enter")
        else:
            self.page.locator("#name").click()
        if (text := [words for words in text if words]) != self.done[-1]:
            self.done.append(text)
            self.undone.clear()

    def put(self, before=""):
        words = self.rng.choices(
            ["so", "Siobhan", "yesterday", "I", "café", "went"], k=self.rng.choice([1, 2, 6])
        )
        self.rng.choice([self.page.keyboard.type, lambda text: paste(self.page, text)])(
            before + " ".join(words)
        )
        return words

    def replace(self, text, line, at):
        press(self.page, *self.rng.choice([[], ["Backspace"], ["Delete"]]))
        *words, last = self.put()
        text[line][at : at + 1] = [*words, last + re.sub(r"\w", "", text[line][at])]

    def delete(self, text, line, at):
        if len(text) > 1:
            press(self.page, "Backspace")
            del text[line][at]

    def add(self, text, line, at):
        if self.rng.random() < 0.5:
            button(self.page, "Add line").click()
            text.insert(line + 1, self.put())
        else:
            press(self.page, "F2", "Control+End")
            text[line] += self.put(" ")

    def split(self, text, line, at):
        press(self.page, "Shift+Enter")
        text[line : line + 1] = [text[line][:at], text[line][at:]]

    def join(self, text, line, at):
        press(self.page, "F2", "Control+Home", "ArrowLeft")
        if line:
            press(self.page, "Backspace")
            text[line - 1 : line + 1] = [text[line - 1] + text[line]]

    def undo(self):
        press(self.page, "Control+z")
        if len(self.done) > 1:
            self.undone.append(self.done.pop())

    def redo(self):
        press(self.page, "Control+Shift+z")
        if self.undone:
            self.done.append(self.undone.pop())

    def check(self):
        lines(self.page).to_have_text([" ".join(words) for words in self.done[-1]])
        check_cues(self.page)


@pytest.mark.parametrize(
    ("page", "seed"), [("chromium", 1), pytest.param("firefox", 2, marks=pytest.mark.slow)], indirect=["page"]
)
def test_random_edits_undos_and_reloads(page, talk, seed):
    editor = Editor(page, rng := random.Random(seed))
    for step in rng.choices([editor.edit, editor.undo, editor.redo, page.reload], [7, 2, 1, 1], k=40):
        step()
        editor.check()
    assert len(editor.done) > 10
    while len(editor.done) > 1:
        editor.undo()
        editor.check()
    assert json.loads(download(page, "json")[1]) == TALK.to_dict()
