import pytest

from speechseq import SpeechseqError, WakeDetector
from speechseq.decoding.g2p import looked_up, names_of
from speechseq.wake.calibration import thresholds_for
from speechseq.wake.phrases import file_name_of, typed_phrase


def sounds(text, **pronunciations):
    return [names_of(variant) for variant in typed_phrase(text, pronunciations).pronunciations]


@pytest.mark.parametrize(
    "text", ["Hey, Computer!", " hey\u00a0 computer\n", "\ufeffHEY-COMPÜTER", "'hey' computer"]
)
def test_every_way_to_type_a_phrase_sounds_the_same(text):
    assert sounds(text) == ["HH EY K AH M P Y UW T ER"]


def test_a_word_has_all_its_pronunciations():
    assert sounds("tomato") == ["T AH M EY T OW", "T AH M AA T OW"]
    assert sounds("what\u2019s up") == sounds("what's up")


def test_a_word_that_the_dictionary_lacks_is_guessed():
    assert not looked_up("blimpster")
    assert "B L IH M P S T ER" in sounds("blimpster")


@pytest.mark.parametrize("how", ["SH IH V AO N", "SH IH0 V AO1 N"])
def test_a_word_can_be_spelt_out_in_phonemes(how):
    assert sounds("hey Siobhán", siobhan=how) == ["HH EY SH IH V AO N"]


def test_or_in_other_words_even_if_it_has_digits():
    assert sounds("hey r2", R2="are two") == sounds("hey are two")
    assert sounds("hey r2 d2 stop", **{"R2-D2": "artoo"}) == sounds("hey artoo stop")


@pytest.mark.parametrize(
    ("text", "pronunciations", "cause"),
    [
        ("?!", {}, "no letters"),
        ("unit 9", {}, "as they sound"),
        ("привет", {}, "as they sound"),
        ("la" * 10_000, {}, "60 letters"),
        ("bob", {"bob": "B QQ B"}, "'QQ'"),
    ],
)
def test_a_phrase_that_cannot_work_is_refused(text, pronunciations, cause):
    with pytest.raises(SpeechseqError, match=cause):
        WakeDetector(text, light=True, pronunciations=pronunciations)


@pytest.mark.parametrize(
    ("text", "warning"),
    [("go", "too short"), ("tiger", "too short"), ("little", "too common"), ("before", "too common")],
)
def test_a_weak_phrase_gets_a_warning(caplog, text, warning):
    WakeDetector([text, "purple lighthouse"], light=True)
    assert [record.getMessage() for record in caplog.records] == [
        f"{text!r} is {warning}, so it will fire by accident"
    ]


@pytest.mark.parametrize("text", ["athena", "amelia", "anita"])
def test_a_phrase_close_to_everyday_speech_gets_a_warning_until_a_word_is_added(caplog, text):
    WakeDetector(f"okay {text}", light=True)
    assert caplog.text == ""
    WakeDetector(text, light=True)
    assert f"{text!r} is close to everyday speech, so it will be missed" in caplog.text


def test_a_hidden_phrase_and_an_unused_pronunciation_get_warnings(caplog):
    WakeDetector(["hey computer", "hey computer stop"], light=True, pronunciations={"compter": "counter"})
    assert "'hey computer stop' begins with 'hey computer'" in caplog.text
    assert "pronunciation for 'compter'" in caplog.text


def test_a_short_ordinary_phrase_must_fit_better_than_a_long_odd_one():
    short, long = (
        thresholds_for(typed_phrase(text, {}).pronunciations[0]) for text in ("and then", "joyful zeppelin")
    )
    assert short.alone > long.alone + 3
    assert short.chance > long.chance + 3


def test_a_phrase_makes_a_harmless_file_name():
    assert file_name_of("../Hey, Zoë's $HOME") == "hey-zoes-home"
