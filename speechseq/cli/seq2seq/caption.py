"""`speechseq caption`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from speechseq import defaults
from speechseq.cli.common import console, options
from speechseq.errors import SpeechseqError


def caption(
    images: Annotated[list[Path], Argument(metavar="IMAGE", help="PNG, JPEG and the like.")],
    model: Annotated[
        list[Path],
        Option(metavar="FOLDER", help="From 'speechseq train --task caption'. Repeat for an ensemble."),
    ],
    beam: options.Beam = 5,
    alpha: Annotated[float, Option(help="Divide scores by length to this power.")] = defaults.DEFAULT_ALPHA,
    temperature: Annotated[float, Option(help="Above 0, sample instead of searching.")] = 0.0,
    seed: Annotated[int, Option(min=0, help="For sampling.")] = 0,
    attention: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw where each word looked, for one image.")
    ] = None,
    force: options.Force = False,
    as_json: Annotated[bool, Option("--json", help="Print a JSON object for each image.")] = False,
) -> None:
    """Describe images with a model that you trained."""
    from speechseq.batch.outputs import OutputFile
    from speechseq.decoding.attention import Strategy
    from speechseq.evaluation.report.attention_map import check_picture
    from speechseq.seq2seq.captioner import ImageCaptioner
    from speechseq.seq2seq.image_attention import draw_image_attention
    from speechseq.settings import Settings

    Settings(alpha=alpha, temperature=temperature)  # checks their ranges
    if attention:
        check_picture(attention)
        if len(images) > 1 or attention.resolve() == images[0].resolve():
            raise SpeechseqError("--attention takes one image, and the name of another file to draw in")
    picture = OutputFile(attention, force, images) if attention else None
    captioner, failed = ImageCaptioner.load(model), False
    for path in images:
        try:
            pixels = captioner.read(path)
        except SpeechseqError as error:
            console.error(str(error))
            failed = True
            continue
        best = captioner.caption(pixels, Strategy(beam, alpha, temperature, seed))
        text = captioner.subwords.text(best.tokens)
        if as_json:
            found = {"file": str(path), "text": text, "log_probability": round(sum(best.log_probs), 4)}
            print(json.dumps(found, ensure_ascii=False))
        else:
            print(f"{console.printable(path)}\t{text}" if len(images) > 1 else text)
        if picture:
            weights = captioner.attention(pixels, best.tokens)
            draw_image_attention(picture, pixels, weights, captioner.subwords.pieces(best.tokens))
    if failed:
        raise Exit(1)
