import math
import random
from string import ascii_lowercase

import numpy as np
import pytest
import yaml
from hassil import Intents, recognize
from hassil.sample import sample_intents

from speechseq.decoding.grammar.background import Levels
from speechseq.decoding.grammar.matching import CommandMatcher, load_grammar
from speechseq.decoding.vocabulary import Vocabulary
from tests.support import ROOT, planted

PIECES = [*ascii_lowercase, "st", "op", "the", "li", "ght", "on"]
TOKENS = ["_", "'", *PIECES, *(f"▁{piece}" for piece in PIECES)]
VOCABULARY = Vocabulary(TOKENS, 0)
HOME = (ROOT / "streaming" / "commands.yaml").read_text()


def spoken(text, seed=0):
    """One tokenisation out of many. A dot is a frame of silence."""
    choose, path = random.Random(seed).choice, []
    for word in text.split():
        rest = word if word[0] == "." else f"▁{word}"
        while rest:
            token = "_" if rest[0] == "." else choose([token for token in TOKENS if rest.startswith(token)])
            path += ["_", token] if path[-1:] == [token] != ["_"] else [token]
            rest = rest[len(token) :]
    return planted(path, TOKENS)


def either(first, second, share):
    """Two texts of one length, a letter at a time. The first has that share where they differ."""
    paths = (
        [
            each
            for word in text.split()
            for each in (word.replace(".", "_") if word[0] == "." else spelt(word))
        ]
        for text in (first, second)
    )
    ours, theirs = (np.exp(planted(path, TOKENS)) for path in paths)
    return np.log(share * ours + (1 - share) * theirs)


def spelt(word):
    return [each for letter in (f"▁{word[0]}", *word[1:]) for each in (letter, "_")]


def in_room(levels, earlier=-60.0):
    return Levels(levels, np.array([earlier]))


def obeyed(matcher, log_probs, **options):
    match = matcher.match(log_probs, **options)
    return match.sentence if match and match.is_accepted else None


def one(*sentences, block=None, **top):
    return yaml.safe_dump({"intents": {"Do": {"data": [{"sentences": sentences, **(block or {})}]}}, **top})


@pytest.fixture
def matcher(tmp_path):
    def build(content):
        (path := tmp_path / "c.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return CommandMatcher(load_grammar(path), VOCABULARY)

    return build


def test_every_sentence_means_what_hassil_says_however_it_is_tokenised(matcher):
    document = yaml.safe_load(HOME)  # with few durations, since hassil lists every sentence
    document["expansion_rules"]["duration"] = "{amount} {unit}"
    document["lists"] |= {"amount": {"range": {"from": 19, "to": 22}}, "name": {"values": ["pasta"]}}
    intents, ours = Intents.from_dict(document), matcher(yaml.safe_dump(document))
    texts = sorted({" ".join(text.split()) for _, text in sample_intents(intents, language="en")})
    texts = [text.replace("-", " ") for text in texts if not any(map(str.isdigit, text))]
    assert len(texts) > 500
    for seed, text in enumerate(random.Random(0).sample(texts, 40)):
        expected, match = recognize(text, intents), obeyed(ours, spoken(text, seed))
        assert (match.intent, " ".join(word.text for word in match.words)) == (expected.intent.name, text)
        assert match.slots == {name: entity.value for name, entity in expected.entities.items()}


@pytest.mark.parametrize(
    ("values", "said", "value"),
    [
        ({"range": {"from": 0, "to": 200}}, "a hundred and five", 105),
        ({"range": {"from": -9, "to": 9, "fractions": "halves"}}, "minus two and a half", -2.5),
        ({"range": {"from": 0, "to": 9, "fractions": "tenths"}}, "zero point three", 0.3),
        ({"range": {"from": 0, "to": 90, "step": 10, "multiplier": 0.01}}, "seventy", 0.7),
        ({"values": ["Lamp 2", "Lamp 12"]}, "lamp twelve", "Lamp 12"),
        ({"values": ["Zoë's TV"]}, "zoe's t v", "Zoë's TV"),
        ({"values": [7, 8]}, "eight", 8),
        ({"values": ["(big|small) one"]}, "small one", "small one"),
        ({"values": [{"in": "nothing", "out": 0}]}, "nothing", 0),
        ({"wildcard": True}, "green tea", "green tea"),
    ],
)
def test_lists(matcher, values, said, value):
    match = obeyed(matcher(one("use {x:it} now", lists={"x": values})), spoken(f"use {said} now"))
    assert match.slots == {"it": value}


def test_fixed_slots_and_the_context_of_a_value(matcher):
    names = [{"in": name, "context": {"domain": name[:4]}} for name in ("lamp", "door")]
    block = {"slots": {"by": ["voice"]}, "requires_context": {"domain": "lamp"}}
    ours = matcher(one("dim {name}", block=block, lists={"name": {"values": names}}))
    obeyed(ours, spoken("dim lamp")).slots["by"].clear()
    assert obeyed(ours, spoken("dim lamp")).slots == {"by": ["voice"], "name": "lamp"}
    assert obeyed(ours, spoken("dim door")) is None


@pytest.mark.parametrize(
    "said",
    ["turn on the garage lights", "turn on the", "stopwatch", "do not stop", "stop the music", "....."],
)
def test_other_speech_is_no_command(matcher, said):
    assert obeyed(matcher(HOME), spoken(said)) is None


@pytest.mark.parametrize(
    ("listed", "said", "why"),
    [
        ("unlock the front door", "lock the front door", "'lock' was heard in place of 'unlock'"),
        ("turn off the lights", "turn on the lights", "'on' was heard in place of 'off'"),
        ("turn off the lights", "don't turn off the lights", '"don\'t" was heard as well'),
        ("do not stop the music", "do stop the music", "'not' was not heard"),
        ("wait for ninety minutes", "wait for ninety five minutes", "'five' was heard as well"),
    ],
)
@pytest.mark.parametrize("rest", ["", " in the room at the very end of the long hall upstairs"])
def test_a_word_that_was_heard_is_not_overruled_however_long_the_sentence(matcher, listed, said, why, rest):
    frames = either(said + rest, said + rest, 1)
    assert obeyed(matcher(one(said + rest, listed + rest)), frames)
    match = matcher(one(listed + rest)).match(frames)
    assert match.confidence < 0.1
    assert match.explain().startswith("refused")
    assert why in match.explain()


def test_a_word_that_sounds_the_same_is_no_rival(matcher):
    said = either("play the see shanty", "play the sea shanty", 0.95)
    assert obeyed(matcher(one("play the sea shanty")), said)
    assert not obeyed(
        matcher(one("play the tea shanty")), either("play the see shanty", "play the tee shanty", 0.95)
    )


def test_a_doubtful_word_is_mended_and_words_keep_their_frames(matcher):
    said = either("please ... never mand", "please ... never mind", 0.55)
    match = matcher(HOME).match(said, first_frame=100)
    assert match.is_accepted
    assert [word[:3] for word in match.sentence.words] == [
        ("please", 100, 111),
        ("never", 115, 124),
        ("mind", 125, 132),
    ]
    assert match.sentence.words[2].probability < 0.5 < 0.99 < match.sentence.words[1].probability


def test_a_toss_up_between_two_meanings_is_refused(matcher):
    said = either("open the left gate", "open the lift gate", 0.5)
    assert obeyed(matcher(one("open the (left|lift) gate")), said)  # both mean the same
    match = matcher(one("open the {x} gate", lists={"x": {"values": ["left", "lift"]}})).match(said)
    assert not match.is_accepted
    assert "it may also be" in match.explain()


def test_words_around_a_sentence_must_be_much_quieter_or_apart(matcher):
    parts = [spoken(text) for text in ("and some rain", "never mind", "in the evening")]
    ours, lengths = matcher(HOME), [len(part) for part in parts]
    for levels, is_taken in [((-12, 0, -12), True), ((-6, 0, -12), False), ((-12, 0, -6), False)]:
        assert (
            bool(obeyed(ours, np.concatenate(parts), levels=in_room(np.repeat(levels, lengths)))) == is_taken
        )
    apart = spoken("never mind ....... in the evening")
    assert obeyed(ours, apart, levels=in_room(np.zeros(len(apart)))).intent == "Stop"
    assert obeyed(ours, apart) is None


@pytest.mark.parametrize(("earlier", "is_taken"), [(-60.0, False), (-6.0, True), (0.0, False)])
def test_talk_that_was_there_before_the_speaker_may_be_louder(matcher, earlier, is_taken):
    parts = [spoken(text) for text in ("never mind", "in the early evening")]
    levels = in_room(np.repeat((0, -6), [len(part) for part in parts]), earlier)
    assert bool(obeyed(matcher(HOME), np.concatenate(parts), levels=levels)) == is_taken


@pytest.mark.parametrize(
    ("said", "is_unfinished"),
    [("set a timer for ten", True), ("turn on the", True), ("never mind", False), ("how are you", False)],
)
def test_the_beginning_of_a_sentence_is_unfinished(matcher, said, is_unfinished):
    assert matcher(HOME).is_unfinished(either(said, said, 1)) == is_unfinished


def test_a_soft_first_word_is_not_taken_for_the_background(matcher):
    parts = [spoken(text) for text in ("don't", "stop")]
    levels = np.repeat((-20, 0), [len(part) for part in parts])
    assert obeyed(matcher(HOME), np.concatenate(parts), levels=in_room(levels)) is None


def test_a_sentence_that_can_go_on_is_waited_for_longer(matcher):
    ours = matcher(one("go [to my bed]"))
    short, whole = ours.match(spoken("go")), ours.match(spoken("go to my bed"))
    assert short.settled_at - short.sentence.words[-1].end > whole.settled_at - whole.sentence.words[-1].end
    halfway = spoken("go ....... to my")
    assert ours.match(halfway, levels=in_room(np.zeros(len(halfway)))).settled_at == math.inf


def test_sentences_are_not_listed(matcher):
    ours = matcher(one("{n:a} " * 9 + "(a;b;c;d;e;f;g;h)", lists={"n": {"range": {"from": 1, "to": 99}}}))
    assert obeyed(ours, spoken("six " * 8 + "ninety h g f e d c b a")).slots == {"a": 90}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_words_that_yaml_takes_for_switches_stay_words(matcher, encoding):
    text = "intents:\r\n  Yes:\r\n    data:\r\n    - sentences: [no, 'go {x}']\r\n"
    text += "lists: {x: {values: [on, off]}}"
    ours = matcher(text.encode(encoding))
    assert (obeyed(ours, spoken("no")).intent, obeyed(ours, spoken("go off")).slots) == ("Yes", {"x": "off"})
