"""Files of commands: their mistakes, and what they may cost."""

import gc
import json
import random
import re

import pytest
from hassil import Intents
from hassil.sample import sample_intents

from speechseq import SpeechseqError
from speechseq.decoding.grammar.graph import Meaning, Node, SlotEnd, find_closure, letters_in, trace_marks
from speechseq.decoding.grammar.templates import compile_file

BLOCK = "intents:\n  Do:\n    data:\n      - sentences:\n          - stop\n"  # five lines
EIGHT = "(a;b;c;d;e;f;g;h)"
EVERY_KEY = """\
language: en-GB
settings: {ignore_whitespace: false, filter_with_regex: false}
responses: {errors: {no_intent: Sorry}, intents: {Do: {default: "{{ slots.n }}"}}}
shared: &shared {slots: {by: !!str 5, at: 7:30}}
skip_words: [please]
intents:
  Do:
    data:
      - <<: *shared
        sentences: ["<go> {n} {room} [{rest}]"]
        response: default
        metadata: {anything: [1]}
        settings: {filter_with_regex: false}
        required_keywords: [go]
        inferred_domain: light
        name_domains: [light]
        example: go five hall
        speech_to_phrase: true
        requires_context: {area: {slot: true}}
        excludes_context: {domain: [fan]}
        expansion_rules: {go: go}
        lists: {rest: {wildcard: true}}
expansion_rules:
lists:
  n:
    range: {type: percentage, from: 0, to: 9, step: 1, fractions: halves, multiplier: 2,
            digits: true, words: true, words_language: en}
  room:
    values: [{in: hall, out: 1, context: {domain: light}, metadata: {id: 1}}]
"""


@pytest.fixture
def load(tmp_path):
    def compile_content(content):
        content = json.dumps(content) if isinstance(content, dict) else content
        (path := tmp_path / "c.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return compile_file(path)[0]

    return compile_content


def one(*sentences, **top):
    return {"intents": {"Do": {"data": [{"sentences": sentences}]}}, **top}


def nested(rule, levels, last="a"):
    rules = {f"r{level}": rule.replace("X", f"<r{level + 1}>") for level in range(levels)}
    return one("<r0> go", expansion_rules=rules | {f"r{levels}": last})


def follow(start, text):
    positions = find_closure([(start, None)])
    for letter in letters_in(text):
        positions = find_closure(
            (node.letters[letter], to) for node, to in positions if letter in node.letters
        )
    return positions


def accepts(start, text):
    return any(node.returns for node, _ in follow(start, text))


def values_in(start, text):
    return [mark.value for mark, _ in trace_marks(start, letters_in(text)) if isinstance(mark, SlotEnd)]


def test_every_key_of_home_assistant_passes(load):
    start = load(EVERY_KEY)
    assert trace_marks(start, "gofivehall")[0] == (Meaning("Do", {"by": "5", "at": "7:30"}), 0)
    assert values_in(start, "go five hall") == [10, 1]


def test_all_wrong_keys_are_named_at_once(load):
    text = BLOCK + "        slot: {a: b}\n    Stop:\n      data: []\n"
    text += "lists:\n  lamp:\n    values:\n      - in: a\n        output: b\n"
    message = "line 6: 'slot' .*'slots'.*; line 7: 'Stop' .*under 'intents'.*; line 13: 'output' .*'out'"
    with pytest.raises(SpeechseqError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("content", "line", "message"),
    [
        (BLOCK + "          - turn (on|off", 6, r"the sentence 'turn \(on\|off' of Do: its '\(' is never"),
        (BLOCK + "          - turn on] it", 6, r"its '\]' closes no bracket"),
        (BLOCK + "          - turn {}", 6, "it is not a template"),
        (BLOCK + "          - dim {name}", 6, "there is no {name} under 'lists'"),
        (BLOCK + "          - dim <it>", 6, "there is no <it>"),
        (BLOCK + "          - <a>\nexpansion_rules:\n  a: x [<a>]", 8, "the rule <a>: <a> refers to itself"),
        (BLOCK + "          - a {x}\nlists:\n  x:\n    values:\n    - λάμπα", 10, "'λάμπα' cannot be said"),
        (BLOCK + "          - a {x}\nlists:\n  x: {wildcard: false}", 8, "it needs 'values'"),
        (BLOCK + "          - [please]", 6, "must be text; put it in quotes"),
        (BLOCK + "          - [please] stop", 6, r"'- \[please\] stop' is not YAML"),
        (BLOCK + "          - {room}", 6, "must be text; put it in quotes"),
        (BLOCK + '          - "halt\n          - go\n', 6, "is not YAML"),
        (BLOCK + "          -", 6, "is empty"),
        (BLOCK + "            - halt", 6, "indented further"),
        (BLOCK + "\t- halt", 6, "Indent with spaces"),
        (BLOCK + "\xa0\xa0Go:", 6, "invisible character"),
        (BLOCK + "language:\xa0en", 6, "invisible character"),
        (BLOCK + "# \x1a", 6, "invisible character"),
        (BLOCK + "        slots: {x: !!bool maybe}", 6, "'maybe' cannot have the tag"),
        (BLOCK + "        slots: {x: !secret key}", 6, "cannot have the tag '!secret'"),
        (BLOCK + "        slots: !!set {x}", 6, "tag .* is not known"),
        (BLOCK + "        slots: {[x]: 1}", 6, "a key must be text"),
        (BLOCK + "        slots: {<<: 1}", 6, "'<<' takes"),
        (BLOCK + "        slots: *gone", 6, "there is no &gone"),
        (BLOCK + "        slots: [x]", 6, "'slots' must have keys"),
        (BLOCK + "        slots:\n          requires_context: {}", 7, "indented too far, under 'slots'"),
        (BLOCK + "      - slots: {x: 1}", 6, "has no 'sentences'"),
        (BLOCK + "    slots: {x: 1}", 6, "it belongs in a block of sentences"),
        (BLOCK + "  lists:\n    x: {values: [a]}", 6, "'lists' is indented too far"),
        (BLOCK + "Go:\n  data: []", 6, "under 'intents'"),
        (BLOCK + "  Go:\n    data: []", 6, "Go has no sentences"),
        (BLOCK + "  Do: 2", 6, "'Do' a second time"),
        (BLOCK + "skipwords: [a]", 6, "did you mean 'skip_words'"),
        (BLOCK + "skip_words: please", 6, "must be a list"),
        (BLOCK + "responses:\n  lists: {}", 7, "at the top of the file"),
        (
            BLOCK + "lists:\n  x:\n    range:\n      from: one\n      to: 2",
            9,
            "'from' must be a whole number",
        ),
        (BLOCK + "lists:\n  x:\n    range: {from: 1, to: 2, multiplier: nan}", 8, "must be a number"),
        (BLOCK + "language: de", 6, "only be in English"),
        (BLOCK + "---\n" + BLOCK, 7, "a second document"),
        (BLOCK.encode() + "# café".encode("cp1252"), 6, "not UTF-8"),
        ("intents: &a\n  Do: *a", 2, "nested too deeply"),
        ("", 1, "no 'intents:'"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_mistake_is_named_with_its_line(load, content, line, message):
    with pytest.raises(SpeechseqError, match=rf"c\.yaml, line {line}: .*{message}"):
        load(content)


def test_a_damaged_file_loads_or_names_a_line(load):
    choose, refused = random.Random(0), 0
    marks = [*"\n\t :-[]{}()<>|;&*!?#'\"%\\0", "~", "<<", "!!int ", "\n---\n", "*shared", "true", "\u2028"]
    for _ in range(400):
        pieces = re.split(r"\b", EVERY_KEY)
        pieces[choose.randrange(len(pieces))] = choose.choice(marks + pieces[:20])
        try:
            load("".join(pieces))
        except SpeechseqError as error:
            assert re.fullmatch(r".*c\.yaml, line \d+: .+", str(error))
            refused += 1
    assert 200 < refused < 400


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (one("{0..10001}"), "can have 10001 numbers"),
        (one(*(f"{{{start}..10000}}" for start in range(10))), "30003 numbers in all"),
        (one("(a;b;c;d;e;f;g;h;i)"), "can have 8 parts"),
        (one(EIGHT + " <r>", expansion_rules={"r": EIGHT}), "long permutations for one sentence"),
        (one(*[EIGHT] * 17), "the file has too many long permutations"),
        (one("(" * 900 + "a" + ")" * 900), "nested too deeply"),
        (nested("X", 2000), "nested too deeply"),
        (nested("X", 150) | one("<r100>", "<r50>", "<r0>"), "nested too deeply"),
        ("[" * 100_000, "nest"),
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25)),
            "too much text",
        ),
        (" " * 1_000_001, "larger than 1 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_file_past_a_limit_is_refused(load, content, message):
    with pytest.raises(SpeechseqError, match=message) as caught:
        load(content)
    assert len(str(caught.value)) < 600


@pytest.mark.parametrize("rule", ["[X] [X]", "(a X|a X|X)", "([X];[X];[X])"])
def test_nested_rules_do_not_multiply(load, rule):
    start = load(nested(rule, 24))
    assert len(follow(start, "a a a")) < 200
    assert accepts(start, "a a a go")
    assert not accepts(start, "a b go")
    assert len(trace_marks(start, "aaago")) < 5000


def test_blocks_with_rules_of_their_own_share_the_lists(load):
    def count_nodes(blocks):
        data = [
            {"sentences": ["{n} {x} <r>"], "expansion_rules": {"r": "a" * (n + 1)}} for n in range(blocks)
        ]
        lists = {
            "n": {"range": {"from": 0, "to": 10_000}},
            "x": {"values": [f"lamp {n}" for n in range(200)]},
        }
        start = load({"intents": {"Do": {"data": data}}, "lists": lists})
        assert values_in(start, "nine thousand and one lamp six a") == [9001, "lamp 6"]
        gc.collect()
        return sum(type(each) is Node for each in gc.get_objects())

    assert count_nodes(10) - count_nodes(1) < 500


def test_the_graph_has_the_sentences_that_hassil_lists(load):
    choose = random.Random(0).choice

    def make(depth, *references):
        if not depth:
            return choose(["a", "b", "ab", *references])
        form = choose(["{} {}", "({}|{})", "[{}] {}", "({};{})"])
        return form.format(make(depth - 1, *references), make(choose([0, depth - 1]), *references))

    texts = [f"{number:b}"[1:].replace("0", "a").replace("1", "b") for number in range(2, 64)]
    for _ in range(25):
        blocks = [{"sentences": [make(2, "<r>", "<r>")]} for _ in range(2)]
        blocks[1] |= choose([{"expansion_rules": {"s": make(1)}}, {"lists": {"x": {"values": ["bb"]}}}])
        document = {"language": "en", "intents": {"Do": {"data": blocks}}}
        document |= {"expansion_rules": {"r": make(1, "<s>", "{x}"), "s": make(1, "{x}")}}
        document |= {"lists": {"x": {"values": ["a", "a b"]}}}
        start, listed = load(document), set()
        for block in blocks:  # as it would be with the block's own rules and lists at the top
            alone = {key: document[key] | block.get(key, {}) for key in ("lists", "expansion_rules")}
            intents = Intents.from_dict(one(*block["sentences"], language="en", **alone))
            listed |= {letters_in(text) for _, text in sample_intents(intents)}
        assert {text for text in texts if accepts(start, text)} == listed.intersection(texts)
