"""The options that choose a model and say how it decodes, for every command that has them all."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from speechseq import defaults
from speechseq.cli.common import console, options
from speechseq.languages import best_model_for, code_of

if TYPE_CHECKING:
    from speechseq.pipeline.stages import Pipeline
    from speechseq.settings import Changes


@dataclass(frozen=True)
class Recognition:
    plain: options.Plain = False
    fillers: Annotated[defaults.Fillers, Option(help="drop leaves out um, uh and stuttered repeats.")] = (
        "keep"
    )
    hotword: Annotated[
        list[str] | None, Option(metavar="TEXT[:WEIGHT]", help="A name or term to expect. Repeat for more.")
    ] = None
    hotwords: Annotated[list[Path] | None, Option(metavar="FILE", help="Names and terms, one a line.")] = None
    lm: Annotated[Path | None, Option(metavar="FILE", help="An ARPA language model.")] = None
    lm_weight: Annotated[float, Option(help="How much it counts.")] = defaults.DEFAULT_LM_WEIGHT
    word_bonus: Annotated[float, Option(help="What it adds for each word.")] = defaults.DEFAULT_WORD_BONUS
    non_word_cost: Annotated[
        float, Option(help="What a word outside the dictionary costs in the search.")
    ] = defaults.DEFAULT_NON_WORD_COST
    language: Annotated[str | None, Option(metavar="CODE", help="As fr or French.  [default: detect]")] = None
    task: Annotated[defaults.Task, Option(help="translate gives English, with Whisper.")] = "transcribe"
    beam: Annotated[
        int | None,
        Option(
            min=1, max=defaults.WIDEST_BEAM, help="Width of the search; 1 is greedy.  [default: by model]"
        ),
    ] = None
    alpha: Annotated[float, Option(help="Attention search divides by length to this power.")] = (
        defaults.DEFAULT_ALPHA
    )
    temperature: Annotated[float, Option(help="Above 0, an attention model samples instead.")] = 0.0
    seed: Annotated[int, Option(min=0, help="For sampling.")] = 0
    ctc_weight: Annotated[
        float, Option(help="Above 0, a trained attention decoder rescores CTC, which counts this much.")
    ] = 0.0
    model: Annotated[
        str | None,
        Option(metavar="NAME|FOLDER", help="A hub name or a folder.  [default: the best for --language]"),
    ] = None
    ensemble: Annotated[
        list[str] | None, Option(metavar="NAME|FOLDER", help="Another attention model to average with.")
    ] = None
    device: options.Device = "auto"
    backend: options.Backend = "auto"
    threads: options.Threads = None

    def model_names(self) -> list[str]:
        """The model, and then its ensemble."""
        first = best_model_for(code_of(self.language), self.task) if self.model is None else self.model
        return [first, *(self.ensemble or ())]

    def changes(self) -> "Changes":
        hotwords: dict[str, float] = {}
        if self.hotwords or self.hotword:
            from speechseq.text.hotword_lists import read_hotwords

            hotwords = read_hotwords(self.hotwords or [], self.hotword or [])
        return {
            "plain": self.plain,
            "fillers": self.fillers,
            "hotwords": hotwords,
            "lm": self.lm,
            "lm_weight": self.lm_weight,
            "word_bonus": self.word_bonus,
            "non_word_cost": self.non_word_cost,
            "language": self.language,
            "task": self.task,
            "beam": self.beam,
            "alpha": self.alpha,
            "temperature": self.temperature,
            "seed": self.seed,
            "ctc_weight": self.ctc_weight,
        }

    def load(self, more: "Changes | None" = None) -> "Pipeline":
        from speechseq.pipeline.loading import load_pipeline

        with console.bar(log_without_terminal=True) as bar:
            return load_pipeline(
                self.model,
                ensemble=self.ensemble or (),
                device=self.device,
                backend=self.backend,
                threads=self.threads,
                progress=bar.update,
                **self.changes() | (more or {}),
            )


def with_recognition(command: Callable[..., None]) -> Callable[..., None]:
    """Puts the options of `Recognition` in place of the command's parameter `recognition`.

    That may be annotated with a subclass, for other defaults.
    """
    kind = inspect.signature(command).parameters["recognition"].annotation

    @functools.wraps(command)
    def wrapper(**given: Any) -> None:
        recognition = kind(**{field.name: given.pop(field.name) for field in fields(kind)})
        command(recognition=recognition, **given)

    own = [p for p in inspect.signature(command).parameters.values() if p.name != "recognition"]
    parameters = [
        p.replace(kind=p.KEYWORD_ONLY) for p in (*own, *inspect.signature(kind).parameters.values())
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
