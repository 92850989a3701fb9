import json

import pytest
from typer.testing import CliRunner

from speechseq import SpeechseqError, Transcript
from speechseq.audio.chunking import cut_into_chunks
from speechseq.cli.common import options
from speechseq.cli.main import app
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.pipeline.aligning import Span, align_chunks
from speechseq.text.script import read_script, script_words
from tests.support import HELLO, HELLO_TEXT, RATE, WAKE, WEATHER, planted, silence, sound

TYPED = "This “recording” was turned into wörds — without EVER leaving your computer!"
TOKENS = [*"|abcdefghijklmnopqrstuvwxyz'", "_"]


def aligned(said, text):
    """With a character model that hears `said` perfectly: each word's text and what was said in its span."""
    path = "".join(f"{letter}_" for letter in f"|{said}".replace(" ", "|"))
    chunk = Span(0, 0, 0.08 * len(path)), planted(path, TOKENS)
    words = Transcript(align_chunks([chunk], script_words(text), Vocabulary(TOKENS, 28))).words
    spans = (path[round(word.start / 0.08) : round(word.end / 0.08)] for word in words)
    return [(w.word, s.replace("_", "").replace("|", " ").strip()) for w, s in zip(words, spans, strict=True)]


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ("1984,", "nineteen eighty four"),
        ("1,500", "one thousand five hundred"),
        ("1500", "fifteen hundred"),
        ("$25", "twenty five dollars"),
        ("7:30", "half past seven"),
        ("25%", "twenty five percent"),
        ("Café-crème", "cafe creme"),
        ("Москва", "moscow"),
        ("Mr.", "mister"),
        ("&", "and"),
        ("don\u2019t", "don't"),
    ],
)
def test_a_word_gets_the_time_of_however_it_was_said(typed, said, caplog):
    words = aligned(f"they wrote {said} on it", f"They wrote {typed} on it.")
    assert words == [("They", "they"), ("wrote", "wrote"), (typed, said), ("on", "on"), ("it.", "it")]
    assert not caplog.messages


def test_words_that_were_not_said_are_kept_and_reported(caplog):
    words = aligned(
        "we left at dawn nobody saw us go",
        "We left at dawn.\nIt was a very bitter winter.\nNobody saw us go.",
    )
    assert [said for _, said in words if said] == ["we", "left", "at", "dawn", "nobody", "saw", "us", "go"]
    assert len(words) == 14
    assert "line 2 of the text: 6 words were not heard, from 'It was a very' on" in caplog.messages


def test_subtitles_give_their_words_alone():
    words = aligned("we left at dawn and nobody saw us go", "1\n00:00:01,000 --> 00:00:02,000\nWe left")
    assert words == [("We", "we"), ("left", "left")]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Quite another story is told by this page.", "does not match"),
        ("Совсем другая история", "Latin letters"),
        (" \n… —\n", "no words"),
        pytest.param("we " * 400_000, "in parts", id="too long"),
    ],
)
def test_a_text_that_cannot_be_aligned_is_refused(text, cause):
    with pytest.raises(SpeechseqError, match=cause):
        aligned("we left at dawn and nobody saw us go", text)


def test_a_text_file_as_people_save_it(tmp_path):
    (path := tmp_path / "a.txt").write_bytes(
        "\ufeff\x1b[32mTitle\x1b[0m\r\n\r\n- Oui\u00a0!\tcafé \r\n".encode()
    )
    words = [("Title", 1, True), ("- Oui !", 3, True), ("café", 3, True)]
    assert script_words(read_script(path)) == words
    path.write_bytes("one\ncafé".encode("cp1252"))
    with pytest.raises(SpeechseqError, match="line 2: it is not UTF-8"):
        read_script(path)


def test_an_introduction_and_a_long_silence_do_not_move_the_words(recognizer, caplog):
    intro = sound(WEATHER, WAKE, silence(60))
    audio = sound(intro, HELLO)
    transcript = recognizer.align(audio, TYPED, sample_rate=RATE)
    assert transcript.text == TYPED
    heard = recognizer.transcribe(audio, sample_rate=RATE).words[-11:]
    assert [(word.start, word.end) for word in transcript.words] == [(word.start, word.end) for word in heard]
    [warning] = caplog.messages
    assert "the text lacks about 2" in warning and "from 00:00 to 00:0" in warning
    with pytest.raises(SpeechseqError, match="no speech"):
        recognizer.align(silence(3), TYPED, sample_rate=RATE)


def test_the_real_model_is_aligned_as_torchaudio_does_it(pipeline):
    import torch
    from torchaudio.functional import forced_align, merge_tokens

    from speechseq.decoding.spelling import Speller

    model = pipeline.model
    [chunk] = cut_into_chunks([sound(HELLO)], model.chunking)
    log_probs, blank = model.encode(chunk), model.vocabulary.blank
    words = [Speller(model.vocabulary, "").tokens(word) for word in HELLO_TEXT.split()]
    targets = torch.tensor([[token for word in words for token in word]])
    labels, scores = forced_align(torch.tensor(log_probs[None]), targets, blank=blank)
    spans = iter(merge_tokens(labels[0], scores[0], blank=blank))
    starts = [0.08 * (model.first_frame_of(chunk) + [next(spans) for _ in word][0].start) for word in words]  # noqa: RUF015
    span = Span(model.first_frame_of(chunk), chunk.start, chunk.end)
    ours = Transcript(align_chunks([(span, log_probs)], script_words(HELLO_TEXT), model.vocabulary))
    assert [word.start for word in ours.words] == pytest.approx(starts)


def test_the_command_writes_every_format_but_never_over_the_text(pipeline, tmp_path, monkeypatch):
    monkeypatch.setattr(options, "load_plain", lambda *_, **__: pipeline)
    (text := tmp_path / "hello.txt").write_text(f"{TYPED}\n\n", encoding="utf-8")
    command = ["align", str(HELLO), str(text), "-o", str(tmp_path), "-f"]
    assert CliRunner().invoke(app, [*command, "all"], catch_exceptions=False).exit_code == 0
    assert len(list(tmp_path.glob("hello.*"))) == 6
    assert json.loads((tmp_path / "hello.json").read_bytes())["text"] == TYPED
    assert "would replace" in str(CliRunner().invoke(app, [*command, "txt"]).exception)
    assert text.read_text(encoding="utf-8") == f"{TYPED}\n\n"
