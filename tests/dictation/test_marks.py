import random
from itertools import pairwise

import pytest

from speechseq.dictation.replacements import read_replacements
from speechseq.errors import SpeechseqError
from tests.dictation.planting import compose, composer, heard, misjudged

MARKS = {
    "dear sarah comma new paragraph": "Dear Sarah,\n\n",
    "dear sarah comm a new paragraph thank you": "Dear Sarah,\n\nThank you.",
    "dear sarah new paragraph we have moved house new paragraph": "Dear Sarah,\n\nWe have moved house.\n\n",
    "yes period no full stop why question mark go exclamation point": "Yes. No. Why? Go!",
    "buy these colon new line milk new line brown eggs": "Buy these:\nMilk\nBrown eggs",
    "best regards comma new line peter": "Best regards,\nPeter",
    "one way semicolon another": "One way; another.",
    "he said open quote stop close quote period then he left": 'He said "stop". Then he left.',
    "he said quote stop it unquote": 'He said "stop it."',
    "open quote why question mark close quote | nobody knew": '"Why?" Nobody knew.',
    "i like that period": "I like that.",
    "it took too long period of course it did": "It took too long. Of course it did.",
    "i feel the same period": "I feel the same.",
    "have a nice day period": "Have a nice day.",
    "it is done | period | and then | comma more": "It is done. And then, more.",
    "send me the | latest version for | four people": "Send me the latest version for four people.",
    "it works | we can go": "It works. We can go.",
    "twenty comma fifteen comma one hundred and twenty five": "20, 15, 125.",
    "new line new line here": "\n\nHere.",
    "dear sir come a new line": "Dear sir,\n",
    "it is ready period send it scratch that keep it": "It is ready. Keep it.",
    "it is ready period send it period scratch that": "It is ready.",
    "i want the | red one scratch that blue one": "I want the blue one.",
    "one period two period three scratch that scratch that four": "One. Four.",
    "it is ready period | new paragraph | scratch that": "It is ready.",
    "all wrong scratch that scratch that": "",
    "type literal comma here": "Type comma here.",
    "we met open bracket at last close bracket on the bridge": "We met (at last) on the bridge.",
    "it is free open paren for now close paren": "It is free (for now).",
    "he left open square bracket again close square bracket period": "He left [again].",
    "it was late dash far too late": "It was late \N{EN DASH} far too late.",
    "she is well hyphen known here": "She is well-known here.",
    "we need colon bullet point milk bullet point brown eggs": "We need:\n• Milk\n• Brown eggs",
    "bring the red delete last word blue one": "Bring the blue one.",
    "it costs twenty five delete last word nothing": "It costs nothing.",
    "write to john dash smith at acme dot com": "Write to john-smith@acme.com.",
    "write to john | dot | smith at acme | dot com | it is his own": (
        "Write to john.smith@acme.com. It is his own."
    ),
}
WORDS = [
    "a period of time",
    "for long periods",
    "a | period of time",
    "it was a very long period",
    "during that period nobody came",
    "the trial period ends today",
    "the colon is an organ",
    "he has colon cancer",
    "there is a question mark over it",
    "a big question mark",
    "use comma separated values",
    "the oxford comma",
    "he is in a coma",
    "a brand new line",
    "we have come a long way",
    "start a new paragraph here",
    "it came to a full stop",
    "you have to scratch that itch",
    "get a quote from them",
    "add a dash of salt",
    "the last bullet point is wrong",
]
MISJUDGED = {
    "buy these colon new line milk new line brown eggs",
    "open quote why question mark close quote | nobody knew",
    "it took too long period of course it did",
    "i feel the same period",
    "it is done | period | and then | comma more",
    "one period two period three scratch that scratch that four",
    "we need colon bullet point milk bullet point brown eggs",
    "use comma separated values",
}


@pytest.mark.parametrize(
    ("said", "written"), [misjudged(*case) if case[0] in MISJUDGED else case for case in MARKS.items()]
)
def test_marks_are_written(said, written):
    assert compose(said) == written


@pytest.mark.parametrize("said", [misjudged(said) if said in MISJUDGED else said for said in WORDS])
def test_the_same_words_in_a_sentence_stay(said):
    assert compose(said) == said.replace("| ", "").capitalize().replace("oxford", "Oxford") + "."


@pytest.mark.parametrize("seed", range(20))
def test_the_text_does_not_depend_on_where_speech_was_cut(seed):
    chance = random.Random(seed)
    words = heard(" period ".join(chance.sample([*MARKS, *WORDS], 5)))
    whole, parts = composer(), composer()
    whole.add(words)
    for word, following in pairwise(words):
        parts.add([word])
        if following.pause or chance.random() < 0.5:
            parts.write(is_at_pause=bool(following.pause))
    parts.add(words[-1:])
    assert parts.write(True, True) == whole.write(True, True)


def test_a_pause_shows_every_word_and_leaves_the_sentence_open():
    (writer := composer()).add(heard("a table for"))
    assert writer.write(is_at_pause=True) == "A table for"


def test_only_a_dictation_that_begins_with_it_scratches_the_one_before():
    for said, expected in (("scratch that no", True), ("yes scratch that scratch that", False)):
        (writer := composer()).add(heard(said))
        writer.write(True, True)
        assert writer.scratches_in_vain is expected


def test_replacements_keep_their_marks_and_their_letters():
    own = {"My Email": "ann@example.org", "btw": "by the way", "smiley": "🙂", "room twenty": "room twenty"}
    said = "my email comma btw period btw room twenty smiley"
    assert compose(said, own) == "ann@example.org, by the way. by the way room twenty 🙂."


def test_a_replacement_alone_is_typed_as_given():
    own = {"list files": "ls -la"}
    assert compose("list files", own) == "ls -la"
    assert compose("list files new line list files", own) == "ls -la\nls -la"
    assert compose("now you can type list files", own) == "Now you can type ls -la."


def test_a_file_of_replacements_yields_to_typed_ones(tmp_path):
    (path := tmp_path / "own.toml").write_bytes(
        '\ufeffversion = 1\r\n"my town" = "Łódź"\r\nme = "I"'.encode()
    )
    words = [one.word for one in heard("my town me")]
    assert [word.word for word in read_replacements(path, {"me": "Ann"}).apply(words)] == [
        "Łódź",
        "Ann",
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('sign = "Ann\\nLee"', "line break"),
        ('sign = "a\\tb"', "control character"),
        ('sign = ""', "empty side"),
        ("sign = 5", "must be in the form"),
        ("my town = Leeds", "line 1"),
        ("version = 2", "newer|upgrade"),
    ],
)
def test_a_wrong_replacement_is_named(tmp_path, line, message):
    (path := tmp_path / "own.toml").write_text(line)
    with pytest.raises(SpeechseqError, match=message):
        read_replacements(path, {})
