import math
from collections import defaultdict

import pytest

from export.testbed.trigram import write_trigram
from speechseq.decoding.beam_search import BeamSearch
from speechseq.decoding.dictionary import dictionary_text, is_derived, is_word
from speechseq.settings import Settings
from tests.decoding.test_hotwords import SUBWORDS, TOKENS, heard, random_log_probs
from tests.planted_models import PlantedCtc, chunk_at


class CtcWithDictionary(PlantedCtc):
    honours = PlantedCtc.honours | {"non_word_cost"}


def text_in(log_probs, **settings):
    model = CtcWithDictionary(TOKENS, Settings().changed(settings))
    return " ".join(word.text for word in model.decode(chunk_at(0), log_probs).words)


def test_every_entry_is_found():
    words = [line.partition("\t")[0] for line in dictionary_text().split("\n")[1:-1]]
    assert words == sorted(words)
    assert all(map(is_word, [*words[::101], words[-1], "kettle's", "kettles'"]))
    assert not any(map(is_word, ["letase", "fllight", "doesn'", "zzzzzz", "!"]))
    assert [is_derived(word) for word in ("latticed", "lamplight", "fllight")] == [True, True, False]


@pytest.mark.parametrize(("behind", "text"), [(3, "a flight"), (7, "a fleght")])
def test_a_non_word_gives_way_unless_the_model_is_sure(behind, text):
    assert text_in(heard("a fleght", (4, "i", behind))) == text


def test_variants_of_a_non_word_do_not_crowd_out_the_word():
    doubts = [(at, letter, 0.5) for at in (4, 5) for letter in "bcdkqxz"]
    assert text_in(heard("fleght", (2, "i", 3), *doubts), beam=10) == "flight"


def test_hotwords_and_language_models_are_exempt_and_the_cost_can_be_turned_off(tmp_path):
    log_probs = heard("a fleght", (4, "i", 3))
    assert text_in(log_probs, hotwords={"Fleght": 0}) == "a Fleght"
    assert text_in(log_probs, hotwords="Other") == "a flight"
    assert text_in(log_probs, lm=write_trigram(["a fleght", "a flight"], tmp_path / "lm.arpa")) == "a fleght"
    assert text_in(log_probs, non_word_cost=0) == "a fleght"


@pytest.mark.parametrize("hotwords", [{}, {"abab": 1}])
@pytest.mark.parametrize("seed", range(3))
def test_the_score_of_a_text_is_what_the_search_maximises(seed, hotwords):
    model = CtcWithDictionary(SUBWORDS, Settings(hotwords=hotwords))
    log_probs, best = random_log_probs(4, seed), defaultdict(lambda: -math.inf)
    search = BeamSearch(0, 10_000, scorer=model.bias, threshold=math.inf)
    search.feed(log_probs)
    for hypothesis in search.hypotheses():
        if text := model.vocabulary.text(hypothesis.tokens):
            best[text] = max(best[text], hypothesis.log_prob)
    assert not all(is_word(word) for text in best for word in text.split())
    assert {text: model.objective(log_probs, text) for text in best} == pytest.approx(best, abs=1e-4)
