import math
from collections import defaultdict

import numpy as np
import pytest

from export.testbed.trigram import write_trigram
from speechseq.decoding.beam_search import BeamSearch
from speechseq.errors import SpeechseqError
from speechseq.live.commits import Committer
from speechseq.settings import Settings
from tests.planted_models import PlantedCtc, chunk_at
from tests.support import WAKE, WEATHER, WEATHER_TEXT, committed_text, events_of, final_texts, sound

TOKENS = "_ abcdefghijklmnopqrstuvwxyz'"
SUBWORDS = ["_", "▁", "▁a", "a", "b", "ab"]


def ctc_model_of(tokens=TOKENS, **settings):
    return PlantedCtc(tokens, Settings().changed(settings))


def heard(text, *doubts):
    """A letter and a blank in turn. A doubt is a place, another letter, and how much less likely that is."""
    log_probs = np.full((2 * len(text), len(TOKENS)), -40, np.float32)
    log_probs[1::2, 0] = 0
    log_probs[range(0, len(log_probs), 2), [TOKENS.index(letter) for letter in text]] = 0
    for place, letter, behind in doubts:
        log_probs[2 * place, TOKENS.index(letter)] = -behind
    return log_probs


def words_in(log_probs, **settings):
    return ctc_model_of(**settings).decode(chunk_at(0), log_probs).words


def text_in(log_probs, **settings):
    return " ".join(word.text for word in words_in(log_probs, **settings))


def random_log_probs(frames, seed):
    return np.log(np.random.default_rng(seed).dirichlet(np.ones(6), frames)).astype(np.float32)


@pytest.mark.parametrize("beam", [1, 10])
@pytest.mark.parametrize(
    ("behind", "weight", "text"),
    [(6, 1, "Kathryn"), (8, 1, "cathryn"), (12, 2, "Kathryn"), (1, 0, "cathryn"), (30, 10, "cathryn")],
)
def test_a_weight_sets_how_much_doubt_is_overcome(beam, behind, weight, text):
    log_probs = heard("ask cathryn now", (4, "k", behind))
    assert text_in(log_probs, hotwords={"Kathryn": weight}, beam=beam) == f"ask {text} now"


@pytest.mark.parametrize("said", ["cathrine", "cathryns_on", "cathr", "xcathryn"])
def test_part_of_a_hotword_earns_nothing(said):
    log_probs = heard(said, (said.index("c"), "k", 0.5))
    assert text_in(log_probs, hotwords="Kathryn") == said.replace("_", "")


def test_many_failing_matches_do_not_crowd_out_the_plain_reading():
    letters = "bdefghijklmnopqrsuvwxyz"
    log_probs = heard("catalog", *((0, letter, 1) for letter in letters))
    assert text_in(log_probs, hotwords={f"{c}atalonia": 10 for c in letters}) == "catalog"


@pytest.mark.parametrize(
    ("typed", "said", "written"),
    [
        (["iPhone"], "my i phone and iphones", "my iPhone and iPhones"),
        (["Zoë"], "zoe's zoes", "Zoë's zoes"),
        (["Jean-Luc"], "jean luc and jean", "Jean-Luc and jean"),
        (["O\u2019Brien", "Łódź"], "o'brien of lodz", "O\u2019Brien of Łódź"),
        (["Ann", "Anna", "Anna Lee"], "anna lee anna annals ann", "Anna Lee Anna annals Ann"),
        (["New York City", "York"], "new york state", "new York state"),
        (["C3PO", "Windows 11"], "c three p o on windows eleven", "C3PO on Windows 11"),
        (["AT&T", "C++", "Node.js"], "a t and t c plus plus node j s", "AT&T C++ Node.js"),
        (["Boeing 747", "21st"], "boeing seven forty seven twenty first", "Boeing 747 21st"),
        (["GPT-3.5", "007"], "g p t three point five oh oh seven", "GPT-3.5 007"),
        (["GPT-4"], "gpt four point five or gpt four hundred", "GPT four point five or GPT four hundred"),
        (
            ["GPT-4"],
            "gpt four three times and gpt four point taken",
            "GPT-4 three times and GPT-4 point taken",
        ),
        (["Route 20", "5G"], "route twenty one at twenty five g", "Route twenty one at twenty five g"),
        (["Boeing 747"], "boeing seven four seven two", "Boeing seven four seven two"),
        (["Paris - Nice"], "paris nice", "Paris - Nice"),
        (["notable"], "not able", "not able"),
        (["James", "Jame"], "james", "James"),
    ],
)
def test_a_hotword_is_written_as_typed(typed, said, written):
    assert text_in(heard(said), hotwords=typed) == written


def test_joined_words_span_their_parts_but_never_a_pause():
    words = words_in(heard("a wi fi hub"), hotwords="Wi-Fi")
    assert [(w.text, w.start, w.end, w.as_typed) for w in words] == [
        ("a", 0, 1, False),
        ("Wi-Fi", 4, 13, True),
        ("hub", 16, 21, False),
    ]
    assert text_in(heard("wi ________fi"), hotwords="Wi-Fi") == "wi fi"


@pytest.mark.parametrize("with_model", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_search_maximises_the_objective(seed, with_model, tmp_path):
    lm = write_trigram(["a ab", "ab b a", "b"], tmp_path / "lm.arpa") if with_model else None
    model = ctc_model_of(SUBWORDS, hotwords={"ab": 1, "a b": 2, "bab": 0.5}, lm=lm)
    log_probs, best = random_log_probs(4, seed), defaultdict(lambda: -math.inf)
    search = BeamSearch(0, 10_000, scorer=model.bias, threshold=math.inf)
    search.feed(log_probs)
    for hypothesis in search.hypotheses():
        if text := model.vocabulary.text(hypothesis.tokens):
            best[text] = max(best[text], hypothesis.log_prob)
    assert {text: model.objective(log_probs, text.upper()) for text in best} == pytest.approx(best, abs=1e-4)


def test_a_hotword_that_ends_as_it_begins_earns_nothing_for_its_tail():
    log_probs = heard("b two b too b", (9, "w", 2))
    assert text_in(log_probs, hotwords={"B2B": 4}) == "B2B too b"


def test_with_no_bonus_the_result_is_the_plain_one():
    log_probs = random_log_probs(60, seed=0)
    plain, biased = (ctc_model_of(SUBWORDS, hotwords=words).new_search(0) for words in ((), {"ab": 0}))
    plain.feed(log_probs)
    biased.feed(log_probs)
    assert biased.hypotheses()[0] == plain.hypotheses()[0]


def test_feeding_in_pieces_and_forking_change_nothing(tmp_path):
    lm = write_trigram(["a ab", "ab b a"], tmp_path / "lm.arpa")
    model, log_probs = ctc_model_of(SUBWORDS, hotwords=["abba", "a b"], lm=lm), random_log_probs(150, seed=0)
    whole, pieces = model.new_search(7), model.new_search(7)
    whole.feed(log_probs)
    for piece in np.split(log_probs, [0, 1, 2, 40, 70]):
        pieces.fork().feed(log_probs[:9])
        pieces.feed(piece)
    assert pieces.hypotheses() == whole.hypotheses()


@pytest.mark.parametrize(("said", "committed"), [("c three p o", ["C3PO"]), ("c three", ["c", "three"])])
def test_the_start_of_a_hotword_is_not_committed_while_the_rest_may_follow(said, committed):
    model, committer, words = ctc_model_of(hotwords="C3PO"), Committer(), []
    search = model.new_search(0)
    for frames in np.split(heard(said + "_" * 20), len(said) + 20):
        search.feed(frames)
        words += committer.settle(model.best_words(search), search.frame)
    assert [word.text for word in words] == committed
    assert words[-1].end == 2 * len(said) - 1


@pytest.mark.parametrize(
    ("hotwords", "cause"),
    [
        ({"a": math.nan}, "from 0 to 10, not nan"),
        ({"a": -1}, "from 0 to 10"),
        ({"a": "2"}, "from 0 to 10"),
        ([3], "must be a string"),
        ("Москва", "has 'М'; write it in Latin letters"),  # noqa: RUF001
        ("?!", "no letters"),
        ("a" * 101, "100 characters"),
        (map(str, range(10_001)), "at most 10000"),
        ("cab", "needs 'c'"),
    ],
)
def test_what_cannot_be_used_is_refused(hotwords, cause):
    with pytest.raises(SpeechseqError, match=cause):
        ctc_model_of(SUBWORDS, hotwords=hotwords)


def test_the_real_model_takes_a_spelling(recognizer):
    text = recognizer.using(hotwords={"Brite": 4, "Siobhan": 1}).transcribe(WEATHER).text
    assert text == WEATHER_TEXT.replace("bright", "Brite")


def test_hotwords_change_in_the_middle_of_a_stream(recognizer):
    stream, samples = recognizer.using(hotwords="Soup").stream(step=0.64), sound(WAKE)
    events = stream.feed(samples[: len(samples) * 2 // 3])
    stream.set_hotwords(["Kitchen-Lights"])
    events += events_of(stream, samples[len(samples) * 2 // 3 :])
    assert committed_text(events) == "the Soup is nearly ready hey computer turn on the Kitchen-Lights"
    assert final_texts(events)[-1].endswith("Kitchen-Lights")
