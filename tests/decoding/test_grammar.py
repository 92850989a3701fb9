import math
import random
from string import ascii_lowercase

import numpy as np
import pytest
import yaml
from hassil import Intents, recognize
from hassil.sample import sample_intents

from speechseq import SpeechseqError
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


def one(*sentences, block=None, **top):
    return yaml.safe_dump({"intents": {"Do": {"data": [{"sentences": sentences, **(block or {})}]}}, **top})


@pytest.fixture
def matcher(tmp_path):
    def build(content):
        (path := tmp_path / "c.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return CommandMatcher(load_grammar(path), VOCABULARY)

    return build


def test_every_sentence_means_what_hassil_says_however_it_is_tokenised(matcher):
    intents, ours = Intents.from_dict(yaml.safe_load(HOME)), matcher(HOME)
    texts = sorted({" ".join(text.split()) for _, text in sample_intents(intents, language="en")})
    texts = [text.replace("-", " ") for text in texts if not any(map(str.isdigit, text))]
    assert len(texts) > 500
    for seed, text in enumerate(random.Random(0).sample(texts, 40)):
        expected, match = recognize(text, intents), ours.match(spoken(text, seed))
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
    match = matcher(one("use {x:it} now", lists={"x": values})).match(spoken(f"use {said} now"))
    assert match.slots == {"it": value}


def test_fixed_slots_and_the_context_of_a_value(matcher):
    names = [{"in": name, "context": {"domain": name[:4]}} for name in ("lamp", "door")]
    block = {"slots": {"by": ["voice"]}, "requires_context": {"domain": "lamp"}}
    ours = matcher(one("dim {name}", block=block, lists={"name": {"values": names}}))
    ours.match(spoken("dim lamp")).slots["by"].clear()
    assert ours.match(spoken("dim lamp")).slots == {"by": ["voice"], "name": "lamp"}
    assert ours.match(spoken("dim door")) is None


@pytest.mark.parametrize(
    "said",
    ["turn on the garage lights", "turn on the", "stopwatch", "do not stop", "stop the music", "....."],
)
def test_other_speech_is_no_command(matcher, said):
    assert matcher(HOME).match(spoken(said)) is None


def test_a_misheard_letter_is_mended_and_words_keep_their_frames(matcher):
    match = matcher(HOME).match(spoken("please ... never mand"), first_frame=100)
    assert [word.text for word in match.words] == ["please", "never", "mind"]
    assert [(word.start, word.end) for word in match.words] == [(100, 106), (109, 114), (114, 118)]
    assert match.words[2].probability < 0.01 < 0.99 < match.words[1].probability


def test_a_word_that_noise_hid_costs_less_than_another_in_its_place(matcher):
    ours = matcher(one("make me a large black coffee with milk"))
    assert ours.match(spoken("make me a large black coffee with mi ...")).intent == "Do"
    assert ours.match(spoken("make me a large black coffee with mixy")) is None


def test_another_word_is_rejected_sooner_if_the_model_is_sure_of_it(matcher):
    said = np.concatenate([planted(["▁d", "a", "y"], TOKENS), spoken("green bottles")])
    said[:3, [TOKENS.index(token) for token in ("▁t", "e", "n")]] = -5.5
    ours = matcher(one("ten green bottles"))
    assert ours.match(said) is None
    assert ours.match(said - 0.1).intent == "Do"


def test_a_faint_optional_part_is_kept(matcher):
    said = np.concatenate([spoken("coffee"), planted(["_"] * 4, TOKENS)])
    said[range(-4, 0), [TOKENS.index(token) for token in ("▁n", "o", "w", "_")]] = -3
    assert [word.text for word in matcher(one("coffee [now]")).match(said).words] == ["coffee", "now"]


def test_words_around_a_sentence_must_be_quieter_or_apart(matcher):
    parts = [spoken(text) for text in ("and rain", "never mind", "in the evening")]
    ours, lengths = matcher(HOME), [len(part) for part in parts]
    for levels, intent in [((-9, 0, -9), "Stop"), ((0, 0, -9), None), ((-9, 0, 0), None)]:
        match = ours.match(np.concatenate(parts), levels=np.repeat(levels, lengths))
        assert (match and match.intent) == intent
    apart = spoken("never mind ....... in the evening")
    assert ours.match(apart, levels=np.zeros(len(apart))).intent == "Stop"
    assert ours.match(apart) is None


def test_a_sentence_that_can_go_on_is_waited_for_longer(matcher):
    ours = matcher(one("go [to my bed]"))
    short, whole = ours.match(spoken("go")), ours.match(spoken("go to my bed"))
    assert short.settled_at - short.words[-1].end > whole.settled_at - whole.words[-1].end
    halfway = spoken("go ....... to my")
    assert ours.match(halfway, levels=np.zeros(len(halfway))).settled_at == math.inf


def test_sentences_are_not_listed(matcher):
    ours = matcher(one("{n:a} " * 9 + "(a;b;c;d;e;f;g;h)", lists={"n": {"range": {"from": 1, "to": 99}}}))
    assert ours.match(spoken("six " * 8 + "ninety h g f e d c b a")).slots == {"a": 90}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_words_that_yaml_takes_for_switches_stay_words(matcher, encoding):
    text = "intents:\r\n  Yes:\r\n    data:\r\n    - sentences: [no, 'go {x}']\r\n"
    text += "lists: {x: {values: [on, off]}}"
    ours = matcher(text.encode(encoding))
    assert (ours.match(spoken("no")).intent, ours.match(spoken("go off")).slots) == ("Yes", {"x": "off"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (one("turn (on|off"), r"the sentence 'turn \(on\|off' of Do: its '\(' is never closed"),
        (one("turn on] it"), r"'turn on\] it' of Do: its '\]' closes no bracket"),
        (one("turn {}"), "'turn {}' of Do: it is not a template"),
        (one("dim {name}"), "'dim {name}' of Do: there is no {name} under 'lists'"),
        (one("dim <it>"), "'dim <it>' of Do: there is no <it>"),
        (one("<a>", expansion_rules={"a": "x [<a>]"}), "'<a>' of Do: the rule <a>: <a> refers to itself"),
        (one("{x}", lists={"x": {"values": ["λάμπα"]}}), "'{x}' of Do: .*'λάμπα' cannot be said"),
        (one("{x}", lists={"x": {"range": {"from": 0, "to": 10**17}}}), "can have 10001 numbers"),
        (one("{x}", lists={"x": {"value": ["a"]}}), "it needs 'values'"),
        (one("(a;b;c;d;e;f;g;h;i)"), "can have 8 parts"),
        (one("(" * 900 + "a" + ")" * 900), "nested too deeply"),
        (one(["please"]), r"\['please'\] of Do: it must be text; put it in quotes"),
        (one("halt", language="de"), "only be in English"),
        (one(), "Do has no sentences"),
        ("intents:\n  Do:\n    sentences: [a]", "the intent Do .* missing required field `data`"),
        (
            "intents:\n  Do:\n    data:\n    - sentences:\n      - [please] stop",
            r"line 5, '- \[please\] stop'",
        ),
        ("intents:\n  Do: 1\n  Do: 2", "line 3 has 'Do' a second time"),
        ("intents: &a\n  Do: *a", "nested too deeply"),
        ("", "no 'intents:'"),
        ("intents: café".encode("cp1252"), "not text in UTF-8"),
        (b" " * 1_000_001, "can have 1 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_mistake_is_named(matcher, content, message):
    with pytest.raises(SpeechseqError, match=rf"c\.yaml: .*{message}"):
        matcher(content)
