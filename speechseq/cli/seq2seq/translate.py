"""`speechseq translate`."""

import json
import math
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

from speechseq import defaults
from speechseq.cli.common import console, options
from speechseq.errors import SpeechseqError

if TYPE_CHECKING:
    from speechseq.batch.outputs import OutputFile
    from speechseq.seq2seq.translator import Sentence, Translator

_CAUSES = ("correct", "search", "model", "unscorable")


def translate(
    source: Annotated[
        Path, Argument(metavar="FILE|-", help="One sentence a line, or what 'transcribe -f json' writes.")
    ],
    model: Annotated[
        list[Path], Option(metavar="FOLDER", help="From 'speechseq train'. Repeat for an ensemble.")
    ],
    format: Annotated[
        Literal["txt", "json", "srt", "vtt"],
        Option("-f", "--format", help="json is one object a sentence; subtitles need a transcript."),
    ] = "txt",
    beam: options.Beam = 5,
    alpha: Annotated[
        float, Option(min=0, max=2, help="Scores are divided by length to this power.")
    ] = defaults.DEFAULT_ALPHA,
    temperature: Annotated[
        float, Option(min=0, max=10, help="Above 0, take the best of --beam samples.")
    ] = 0,
    seed: Annotated[int, Option(min=0, help="For sampling.")] = 0,
    score: Annotated[
        Path | None, Option(metavar="FILE", help="Score these translations instead of searching.")
    ] = None,
    ref: Annotated[
        Path | None, Option(metavar="FILE", help="References: is each error the search's or the model's?")
    ] = None,
    alignment: Annotated[
        Path | None, Option(metavar="FILE", help="Write the word alignment, in Pharaoh format.")
    ] = None,
    attention: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw the first sentence's attention map.")
    ] = None,
    force: options.Force = False,
) -> None:
    """Translate text or a transcript with a model of your own."""
    from speechseq.batch.outputs import OutputFile
    from speechseq.decoding.attention import Strategy
    from speechseq.evaluation.report.attention_map import check_picture
    from speechseq.evaluation.text_files import lines_beside
    from speechseq.files import name_of
    from speechseq.seq2seq.sentences import attribution, pharaoh, read_sources
    from speechseq.seq2seq.translator import Translator
    from speechseq.transcript import Transcript

    if score and ref:
        raise SpeechseqError("--ref judges a search, and --score runs none; give one of them")
    if math.isnan(alpha + temperature):
        raise SpeechseqError("--alpha and --temperature must be numbers")
    _check_files([source, score, ref], [alignment, attention])
    if attention:
        check_picture(attention)
    sources = [source, score] if score else [source]
    links_file, picture = (OutputFile(p, force, sources) if p else None for p in (alignment, attention))
    translator = Translator(model)
    if (alignment or attention) and not translator.attends:
        raise SpeechseqError(f"{model[0]} was trained without attention, so it has no alignment or map")
    texts, segments = read_sources(source)
    subtitles = format in ("srt", "vtt")
    if subtitles and segments is None:
        raise SpeechseqError(f"-f {format} needs times: give what 'transcribe -f json' writes")
    given = lines_beside(path, texts, source) if (path := score or ref) else [""] * len(texts)
    _check_sentences(translator, texts, given, f"{name_of(source)}, {'sentence' if segments else 'line'}")

    results, links = [], []
    with console.bar() as bar:
        for index, (text, other) in enumerate(zip(texts, given, strict=True)):
            result: dict[str, Any] = {"source": text.strip(), "text": ""}
            if segments:
                result |= {"start": segments[index].start, "end": segments[index].end}
            links.append("")
            if text.strip():
                sentence = translator.encode(text)
                if score:
                    found = sentence.score(translator.targets.tokens(other))
                else:
                    found = sentence.translate(Strategy(beam, alpha, temperature, seed + index))
                result["text"] = " ".join(other.split()) if score else translator.targets.text(found.tokens)
                result |= {"log_probability": sum(found.log_probs), "score": found.score(alpha)}
                if ref:
                    result |= attribution(sentence, found, other, alpha)
                if alignment:
                    links[-1] = pharaoh(sentence.links(found.tokens))
                if picture:
                    _draw(picture, sentence, found.tokens)
                    picture = None
            results.append(result)
            if not subtitles:
                if sys.stdout.isatty():
                    bar.hide()
                print(
                    json.dumps(result, ensure_ascii=False) if format == "json" else _line(result, bool(score))
                )
            bar.update("Translating", index + 1, len(texts))
    if subtitles:
        parts = (replace(s, text=result["text"]) for s, result in zip(segments or (), results, strict=True))
        print(Transcript(tuple(parts)).to_format(format), end="")
    if links_file:
        links_file.write("".join(f"{line}\n" for line in links))
    if picture:
        console.say(f"warning: there is no sentence to draw in {attention}")
    if ref:
        counts = Counter(result.get("cause") for result in results)
        console.say(", ".join(f"{cause}: {counts[cause]}" for cause in _CAUSES))


def _line(result: dict[str, Any], scored: bool) -> str:
    if scored and "score" in result:
        return f"{result['log_probability']:.4f}\t{result['text']}"
    return "\t".join(result[key] for key in ("cause", "text") if key in result)


def _check_files(read: Sequence[Path | None], written: Sequence[Path | None]) -> None:
    if read.count(Path("-")) > 1:
        raise SpeechseqError("only one file can be read from standard input")
    taken = [path.resolve() for path in read if path]
    for path in filter(None, written):
        if path.resolve() in taken:
            raise SpeechseqError(f"{path} is named twice, and would be overwritten")
        if path.is_dir() or not path.parent.is_dir():
            raise SpeechseqError(f"{path} cannot be written: name a file in a folder that exists")
        taken.append(path.resolve())


def _check_sentences(translator: "Translator", texts: list[str], given: list[str], where: str) -> None:
    from speechseq.seq2seq.subwords import LONGEST_SENTENCE, UNKNOWN

    strange = []
    for number, (text, other) in enumerate(zip(texts, given, strict=True), 1):
        tokens = translator.sources.tokens(text)
        if max(len(tokens), len(translator.targets.tokens(other))) > LONGEST_SENTENCE:
            raise SpeechseqError(
                f"{where} {number}: it or its translation has over {LONGEST_SENTENCE} subwords; split it"
            )
        if UNKNOWN in tokens:
            strange.append(number)
    if strange:
        more = f" and {len(strange) - 1} more" * (len(strange) > 1)
        console.say(f"warning: {where} {strange[0]}{more}: characters that the model has never seen")


def _draw(picture: "OutputFile", sentence: "Sentence", tokens: Sequence[int]) -> None:
    from speechseq.evaluation.report.attention_map import draw_attention

    rows, columns = sentence.targets.pieces(tokens), sentence.sources.pieces(sentence.tokens)
    draw_attention(picture, sentence.attention(tokens), [*rows, "(end)"], [*columns, "(end)"])
