"""From a run to the results that `evaluate` prints."""

import os
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, get_args

import numpy as np

from speechseq.defaults import DEFAULT_MODEL, DEFAULT_NON_WORD_COST, WIDEST_BEAM
from speechseq.errors import SpeechseqError
from speechseq.evaluation.attribution import Cause, attribute
from speechseq.evaluation.running import Outcome, Run
from speechseq.evaluation.scores.edits import stretches, word_edits
from speechseq.evaluation.scores.metrics import Conventions
from speechseq.evaluation.scores.normalising import Normalizer, normalised
from speechseq.evaluation.scores.scoring import Scorer
from speechseq.evaluation.scores.significance import Resampling
from speechseq.evaluation.sweep import Trial
from speechseq.languages import UNDETERMINED, WITHOUT_SPACES
from speechseq.models.protocol import AnyModel
from speechseq.progress import Progress, no_progress

_LENGTHS = {"under 2 s": 0, "2 to 5 s": 2, "5 to 10 s": 5, "10 to 20 s": 10, "20 s or more": 20}
_CONFUSIONS = 20
_LONGEST_CONFUSION = 3  # words


class Assessment:
    """The first of its metrics is the headline: BLEU for translation, CER for a script without spaces."""

    def __init__(self, model: AnyModel, run: Run, normalizer: Normalizer | None = None) -> None:
        self.model, self.run, self.outcomes = model, run, run.outcomes
        translates = model.settings.task == "translate"
        language = "en" if translates else model.settings.language or _language_of(run.outcomes)
        self.normalizer: Normalizer = normalizer or ("english" if language == "en" else "basic")
        names = (
            ["bleu", "chrf"]
            if translates
            else ["cer", "wer"]
            if language in WITHOUT_SPACES
            else ["wer", "cer"]
        )
        references = [[outcome.utterance.reference] for outcome in run.outcomes]
        self._scorer = Scorer(references, names, Conventions(self.normalizer), Resampling())
        self._counts = self._scorer.count([outcome.text for outcome in run.outcomes])
        self._headline, self._metric = names[0], self._scorer.metrics[names[0]]
        # Each utterance's reference and output, as they are compared.
        self.pairs = [
            (
                normalised(outcome.utterance.reference, self.normalizer),
                normalised(outcome.text, self.normalizer),
            )
            for outcome in run.outcomes
        ]
        self.edits = [word_edits(*pair) for pair in self.pairs]

    def totals(self) -> dict[str, Any]:
        names, starts = list(_LENGTHS), list(_LENGTHS.values())
        by_length = self._grouped("length", lambda outcome: names[bisect(starts, outcome.seconds) - 1])
        by_speaker = self._grouped("speaker", lambda outcome: outcome.utterance.speaker or "(unknown)")
        has_speakers = any(outcome.utterance.speaker for outcome in self.outcomes)
        sign = 1 if self._headline == "bleu" else -1
        result = self._scorer.scores(self._counts) | {
            "settings": self._settings(),
            "audio_seconds": self.run.seconds,
            "computing_seconds": self.run.computing,
            "times_real_time": self.run.seconds / self.run.computing,
            "by_speaker": sorted(by_speaker, key=lambda g: sign * g[self._headline]) if has_speakers else [],
            "by_length": sorted(by_length, key=lambda group: names.index(group["length"])),
            "confusions": self._confusions(),
            "unreadable": list(map(str, self.run.unreadable)),
            "utterances": [
                {
                    "audio": outcome.utterance.name,
                    "speaker": outcome.utterance.speaker,
                    "seconds": round(outcome.seconds, 3),
                    "reference": outcome.utterance.reference,
                    "output": outcome.text,
                    "words": edits.length,
                    "errors": edits.errors,
                }
                | ({"warnings": list(outcome.warnings)} if outcome.warnings else {})
                for outcome, edits in zip(self.outcomes, self.edits, strict=True)
            ],
        }
        return result | self._live()

    def swept(self, trials: Sequence[Trial]) -> list[dict[str, Any]]:
        return [
            {"beam": trial.model.beam}
            | ({"alpha": trial.model.settings.alpha} if "alpha" in trial.model.honours else {})
            | {
                self._headline: self._score([outcome.text for outcome in trial.run.outcomes]),
                "search_seconds": trial.searching,
                "times_real_time": trial.run.seconds / trial.run.computing,
            }
            for trial in sorted(trials, key=lambda trial: (trial.model.settings.alpha, trial.model.beam))
        ]

    def attribution(self, progress: Progress = no_progress) -> dict[str, Any]:
        """`findings` name their utterance by its index."""
        if self.outcomes[0].live:
            return {"not_applicable": "a live stream has no one search to judge; run it without --live"}
        if self.model.settings.temperature:
            return {"not_applicable": "with a temperature the output is drawn at random, not searched for"}
        wrong = [index for index, edits in enumerate(self.edits) if edits.errors]
        findings: list[dict[str, Any]] = []
        for done, index in enumerate(wrong):
            progress("Attributing errors", done, len(wrong))
            try:
                found = attribute(self.model, self.outcomes[index], self.normalizer)
            except SpeechseqError as error:  # a model that cannot score a text, or audio that has gone
                return {"not_applicable": str(error)}
            findings += ({"utterance": index} | asdict(finding) for finding in found)
        counts = {cause: sum(f["cause"] == cause for f in findings) for cause in get_args(Cause)}
        shares = {cause: 100 * count / max(len(findings), 1) for cause, count in counts.items()}
        return {"counts": counts, "shares": shares, "advice": self._advice(counts), "findings": findings}

    def _advice(self, counts: dict[str, int]) -> list[str]:
        model, settings = self.model, self.model.settings
        if "alpha" in model.honours:
            changes = ["a larger model", "another --alpha, which --sweep compares"]
            changes += ["--language"] * (len(model.languages) > 1 and not settings.language)
        else:
            changes = [
                "other hotword weights" if settings.hotwords else "--hotwords for names and terms",
                "another --lm-weight" if settings.lm else "--lm with text of your field",
                "a model trained on such speech",
            ]
        advice = {
            "search": f"For the search's errors, try --beam {min(max(4 * model.beam, 10), WIDEST_BEAM)}.",
            "model": f"A wider beam will not mend the model's errors. Try {'; '.join(changes)}.",
            "dropped": "Short or faint speech was dropped. Check that it is audible, or try "
            + ("another model." if model.name == DEFAULT_MODEL else f"--model {DEFAULT_MODEL}."),
        }
        return [advice[cause] for cause in sorted(advice, key=lambda cause: -counts[cause]) if counts[cause]]

    def _score(self, outputs: Sequence[str]) -> float:
        references = [[outcome.utterance.reference] for outcome in self.outcomes]
        return self._metric.score(self._metric.count(outputs, references).sum(axis=0))

    def _live(self) -> dict[str, Any]:
        if not (streams := [outcome.live for outcome in self.outcomes if outcome.live]):
            return {}
        lag = {}
        if lags := [lag for stream in streams for lag in stream.lags]:
            median, high = np.percentile(lags, [50, 90]).tolist()
            lag = {"mean": float(np.mean(lags)), "median": median, "90th_percentile": high}
        scores = {
            f"{self._headline}_of_commits": self._score([stream.commits for stream in streams]),
            f"{self._headline}_as_files": self._score([outcome.file_text for outcome in self.outcomes]),
        }
        return {"live": {"lag": lag} | scores}

    def _grouped(self, kind: str, group_of: Callable[[Outcome], str]) -> list[dict[str, Any]]:
        groups = defaultdict(list)
        for index, outcome in enumerate(self.outcomes):
            groups[group_of(outcome)].append(index)
        return [
            {
                kind: name,
                "utterances": len(members),
                "seconds": sum(self.outcomes[index].seconds for index in members),
                self._headline: self._metric.score(self._counts[self._headline][members].sum(axis=0)),
            }
            for name, members in groups.items()
        ]

    def _confusions(self) -> list[dict[str, Any]]:
        counts = Counter[tuple[str, str]]()
        for reference, output in ((first.split(), second.split()) for first, second in self.pairs):
            for agrees, meant, heard in stretches(reference, output):
                wanted, given = reference[meant], output[heard]
                if agrees:
                    continue
                if max(len(wanted), len(given)) <= _LONGEST_CONFUSION:
                    counts[" ".join(wanted), " ".join(given)] += 1
                elif len(wanted) == len(given):
                    counts.update(zip(wanted, given, strict=True))
        return [
            {"reference": wanted, "output": given, "count": count}
            for (wanted, given), count in counts.most_common(_CONFUSIONS)
        ]

    def _settings(self) -> dict[str, Any]:
        model, settings = self.model, self.model.settings
        found: dict[str, Any] = {"model": model.name, "beam": model.beam, "plain": settings.plain}
        if len(model.languages) > 1:
            found |= {"language": settings.language or "detected", "task": settings.task}
        if "alpha" in model.honours:
            found["alpha"] = settings.alpha
        if settings.temperature:
            found |= {"temperature": settings.temperature, "seed": settings.seed}
        if settings.ctc_weight:
            found["ctc_weight"] = settings.ctc_weight
        if settings.fillers != "keep":
            found["fillers"] = settings.fillers
        if settings.non_word_cost != DEFAULT_NON_WORD_COST:
            found["non_word_cost"] = settings.non_word_cost
        if settings.hotwords:
            found["hotwords"] = len(settings.hotwords)
        if settings.lm:
            found |= {"lm": os.fspath(settings.lm), "lm_weight": settings.lm_weight}
            found["word_bonus"] = settings.word_bonus
        return found


def _language_of(outcomes: Sequence[Outcome]) -> str:
    """English where the model does not say."""
    heard = Counter(outcome.language for outcome in outcomes if outcome.language != UNDETERMINED)
    return max(heard, key=heard.__getitem__, default="en")
