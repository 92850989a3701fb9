"""The results as one HTML page that needs no other file."""

import base64
from collections.abc import Iterator, Mapping
from importlib import resources
from typing import Any

import jinja2

from speechseq.evaluation.assessment import Assessment
from speechseq.evaluation.report.exhibits import exhibit
from speechseq.evaluation.report.pictures import sweep_picture
from speechseq.evaluation.report.tables import (
    CAUSES,
    abridge,
    breakdown_tables,
    counted,
    evaluation_tables,
    headline_of,
)
from speechseq.evaluation.scores.edits import stretches
from speechseq.progress import Progress, no_progress

_CONTEXT = 20  # agreeing words that are shown on each side of a difference
_MOST_FINDINGS = 10  # for one utterance


def html_report(
    name: str, assessment: Assessment, result: Mapping[str, Any], worst: int, progress: Progress = no_progress
) -> str:
    """`worst` is how many utterances to show, those with the most wrong words."""
    edits, findings = assessment.edits, result.get("attribution", {}).get("findings", ())
    wrong = [index for index, found in enumerate(edits) if found.errors]
    chosen = sorted(wrong, key=lambda index: (-edits[index].errors, edits[index].length))[:worst]
    utterances = []
    for done, index in enumerate(chosen):
        progress("Drawing the report", done, len(chosen))
        utterances.append(
            result["utterances"][index]
            | {
                "differences": list(_differences(*assessment.pairs[index])),
                "findings": [found for found in findings if found["utterance"] == index][:_MOST_FINDINGS],
                "exhibit": exhibit(assessment.model, assessment.outcomes[index]),
            }
        )
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"base64": lambda content: base64.b64encode(content).decode(), "counted": counted}
    environment.filters["abridge"] = abridge
    template = environment.from_string((resources.files(__package__) / "report.html").read_text("utf-8"))
    return template.render(
        name=name,
        result=result,
        totals=evaluation_tables(result),
        breakdowns=breakdown_tables(result),
        sweep=sweep_picture(result["sweep"], headline_of(result)) if "sweep" in result else None,
        utterances=utterances,
        causes=CAUSES,
    )


def _differences(reference: str, output: str) -> Iterator[tuple[str, str, str]]:
    """Words that agree, words that were missed, and words that were written in their place."""
    wanted, given = reference.split(), output.split()
    for agrees, meant, heard in stretches(wanted, given):
        words = wanted[meant]
        if not agrees:
            yield "", " ".join(words), " ".join(given[heard])
        elif len(words) > 3 * _CONTEXT:
            yield " ".join([*words[:_CONTEXT], "…", *words[-_CONTEXT:]]), "", ""
        else:
            yield " ".join(words), "", ""
