"""What is typed and erased, in planted windows."""

import random
import threading

import pytest

from speechseq.dictation.outputs import TypedOutput
from tests.dictation.planting import Desk, dictate

# What one Backspace erases.
UNITS = {
    "Tk and Qt 5": ".",
    "Chromium": r"(?=[\p{Extended_Pictographic}\p{Regional_Indicator}\d])\X|.",
    "bash": r".[\p{Mn}\p{Me}\p{Cf}]*",
    "whole clusters": r"\X",
}
CLUSTERS = ["👨‍👩‍👧", "🇵🇱", "🇵🇹", "❤️", "👍🏽", "👍", "1️⃣", "e\u0301", "e", "क्षि", "ที่", "x\u200b", "\u0301"]


def test_only_the_difference_is_typed_and_enter_only_for_a_line():
    output = TypedOutput(desk := Desk())
    for text in ("Dear", "Dear Sarah,\n\n", "Dear Sarah,\n\nNo", "Dear Sarah,\n\n"):
        output.show(text)
        assert desk.windows["a"] == text
    output.finish("Dear Sarah,\n\nYes\r\x1b.")
    assert desk.windows["a"] == "Dear Sarah,\n\nYes  . "


def test_nothing_is_erased_in_another_window():
    output = TypedOutput(desk := Desk())
    desk.windows["b"] = "precious "
    output.show("One. Two")
    desk.focus = "b"
    output.show("One. Two and")
    output.finish("One.")
    assert desk.windows == {"a": "One. Two", "b": "precious "}


def test_a_word_that_cannot_be_mended_is_typed_again_whole():
    (output := TypedOutput(desk := Desk())).show("Ask Sarah")
    desk.windows["a"] += "!"
    output.finish("Ask Sally.")
    assert desk.windows["a"] == "Ask Sarah! Sally. "


def test_where_the_user_cannot_be_seen_only_finished_text_is_typed_and_none_erased():
    (desk := Desk()).sees_user, desk.was_disturbed = False, lambda: True
    (output := TypedOutput(desk)).show("Wrong")
    output.finish("One.")
    dictate(output, "Two.", scratches=True)
    assert desk.windows["a"] == "One. Two. "


@pytest.mark.parametrize("unit", UNITS.values(), ids=UNITS)
@pytest.mark.parametrize("cluster", CLUSTERS[:-1], ids=ascii)
def test_scratching_within_a_dictation_is_exact_in_every_window(unit, cluster):
    (desk := Desk(unit)).windows["a"] = "Mine. "
    (output := TypedOutput(desk)).show(f"One. Two {cluster} three")
    assert desk.windows["a"].startswith("Mine. One. Two ")
    output.show("One.")
    output.finish(f"One. {cluster} four.")
    assert desk.windows["a"] == f"Mine. One. {cluster} four. "


def test_typing_goes_on_once_an_emoji_is_far_behind():
    TypedOutput(desk := Desk()).show(text := "❤️" + " word" * 50)
    assert desk.windows["a"] == text


def test_emoji_are_taken_back_with_one_press_each():
    (desk := Desk(UNITS["Chromium"])).windows["a"] = "Mine. "
    dictate(output := TypedOutput(desk), "We 👨‍👩‍👧 ❤️ 🇵🇱🇵🇹 👍🏽 1️⃣")
    dictate(output, "", scratches=True)
    assert desk.windows["a"] == "Mine. "


@pytest.mark.parametrize("unit", UNITS.values(), ids=UNITS)
def test_no_run_of_dictations_erases_what_the_user_typed(unit):
    chance = random.Random(0)
    for _ in range(100):
        output, mine, text = TypedOutput(desk := Desk(unit)), "", ""
        for step in range(12):
            if not step or chance.random() < 0.1:
                desk.windows["a"] = mine = desk.windows["a"] + "mine"
            more = chance.choices([*CLUSTERS, " ", "\n", "word " * 45], k=chance.randrange(4))
            text = text[: chance.randint(0, len(text))] + "".join(more)
            if chance.random() < 0.3:
                dictate(output, text, scratches=True)
            else:
                output.show(text)
            assert desk.windows["a"].startswith(mine)


def test_nothing_is_typed_while_a_modifier_is_down():
    output = TypedOutput(desk := Desk())
    desk.has_modifier = True
    output.show("Quit")
    threading.Timer(0.05, setattr, (desk, "has_modifier", False)).start()
    output.finish("Quit.")
    assert desk.windows["a"] == "Quit. "
