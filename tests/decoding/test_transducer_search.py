import numpy as np
import pytest

from speechseq.decoding.biasing.alphabets import ALPHABETS, cost_tokens
from speechseq.decoding.biasing.hotwords import Hotwords
from speechseq.decoding.marks import with_marks_attached
from speechseq.decoding.transducer import TransducerSearch
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.decoding.words import to_words
from speechseq.models.parakeet.transducer import ParakeetTransducer

TOKENS = "_ abcdefghijklmnopqrstuvwxyzCGKNPT'458,.-\"éñдаі"
VOCABULARY = Vocabulary(TOKENS, blank=0)


class PlantedDecoder:
    """Each frame is its own log-probabilities."""

    first = None

    def predict(self, before, token):
        return token

    def join(self, frame, prediction):
        return frame, 1


def heard(text, *doubts):
    """A doubt is a place, another token, and how much less likely that is."""
    frames = np.full((len(text), len(TOKENS)), -40, np.float32)
    frames[range(len(text)), [TOKENS.index(letter) for letter in text]] = 0
    for place, letter, behind in doubts:
        frames[place, TOKENS.index(letter)] = -behind
    return frames


def text_in(frames, weights=None, language=None):
    hotwords, costs = (
        weights and Hotwords(weights, VOCABULARY),
        language and cost_tokens(VOCABULARY, language),
    )
    search = TransducerSearch(PlantedDecoder(), VOCABULARY, 0, hotwords, costs)
    search.feed(frames)
    words = with_marks_attached(to_words(search.hypotheses()[0].spikes, VOCABULARY))
    return " ".join(word.text for word in (hotwords.respelt(words) if hotwords else words))


@pytest.mark.parametrize("ending", ["", ", go.", "'s cat"])
@pytest.mark.parametrize(
    ("behind", "weight", "name"), [(6, 1, "Kathryn"), (8, 1, "Cathryn"), (8, 2, "Kathryn")]
)
def test_a_weight_sets_how_much_doubt_is_overcome(behind, weight, name, ending):
    frames = heard(f"ask Cathryn{ending}", (4, "K", behind))
    assert text_in(frames, {"Kathryn": weight}) == f"ask {name}{ending}"


def test_a_detour_can_add_and_leave_out_tokens():
    assert text_in(heard("Kat_ryen", (3, "h", 2), (6, "_", 2)), {"Kathryn": 1}) == "Kathryn"


@pytest.mark.parametrize("said", ["Cathrine", "Cathr", "Cathrynson", "Cat Kathryn"])
def test_a_detour_that_finishes_no_hotword_leaves_no_trace(said):
    assert text_in(heard(said, (0, "K", 0.5)), {"Kathryn": 1}) == said


@pytest.mark.parametrize(
    ("typed", "said", "written"),
    [
        ("iPhone", 'an "i phone", yes', 'an "iPhone", yes'),
        ("WiFi", "wi-fi.", "WiFi."),
        ("n8n", "in N8N, then", "in n8n, then"),
        ("GPT-4", "gpt 4, GPT 4.5 and gpt-45", "GPT-4, GPT 4.5 and gpt-45"),
        ("Acme Inc.", "acme inc.", "Acme Inc."),
        ("José", "jose or josé.", "José or José."),
    ],
)
def test_hotwords_are_written_as_typed_inside_the_models_marks(typed, said, written):
    assert text_in(heard(said), {typed: 1}) == written


def test_feeding_in_parts_and_forking_change_nothing():
    frames = np.log(np.random.default_rng(0).dirichlet(np.full(len(TOKENS), 0.3), 200)).astype(np.float32)
    hotwords = Hotwords({"cab": 3, "a b": 2}, VOCABULARY)
    whole, parts, plain = (
        TransducerSearch(PlantedDecoder(), VOCABULARY, 7, h) for h in (hotwords, hotwords, None)
    )
    whole.feed(frames)
    plain.feed(frames)
    for part in np.split(frames, [0, 1, 2, 40, 70]):
        parts.fork().feed(frames[:9])
        parts.feed(part)
    assert parts.hypotheses() == whole.hypotheses() != plain.hypotheses()


@pytest.mark.parametrize(
    ("language", "behind", "text"),
    [
        (None, 3, "да niño"),
        ("en", 20, "da nino"),
        ("es", 3, "da niño"),
        ("de", 3, "da nino"),
        ("de", 20, "da niño"),
    ],
)
def test_a_language_keeps_to_its_letters_but_for_names_it_is_sure_of(language, behind, text):
    frames = heard("да niño", (0, "d", behind), (1, "a", behind), (5, "n", behind))
    assert text_in(frames, language=language) == text


def test_every_language_of_the_model_has_an_alphabet():
    assert set(ALPHABETS) == set(ParakeetTransducer.languages)
