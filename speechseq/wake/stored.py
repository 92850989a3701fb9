"""Users' own detectors: an enrolment is a JSON file, and a trained one is ONNX with that JSON inside."""

import json
from dataclasses import replace
from pathlib import Path

from speechseq.decoding.g2p import LETTERS, names_of, sounds_from
from speechseq.errors import ModelError, SpeechseqError, cause_of
from speechseq.runtime.small_runner import SmallRunner
from speechseq.versions import check_version
from speechseq.wake.phrases import MOST_LETTERS, Phrase, letters_of

# A trained head reads the embeddings of `phonemes.onnx`, so that network is part of format 1.
FORMAT_VERSION = 1
METADATA_KEY = "speechseq.wake"
_LARGEST_FILE_BYTES = 10_000_000
_MOST_VARIANTS = 32


def description_of(phrase: Phrase) -> str:
    fields = {
        "format": FORMAT_VERSION,
        "phrase": phrase.text,
        "pronunciations": [names_of(sounds) for sounds in phrase.pronunciations],
        "spellings": phrase.spellings,
    }
    return json.dumps(fields, indent=2, ensure_ascii=False) + "\n"


def read_detector(path: Path) -> Phrase:
    try:
        if path.stat().st_size > _LARGEST_FILE_BYTES:
            raise ValueError("it is too large")
        content = path.read_bytes()
        if not content.startswith(b"\x08"):  # ONNX begins with its version field
            return _described(content)
        head = SmallRunner(path)
        return replace(_described(head.metadata[METADATA_KEY]), head=head)
    except OSError as error:
        raise ModelError(f"{path}: {cause_of(error)}") from error
    except SpeechseqError as error:
        raise ModelError(f"detector {path}: {error}") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else cause_of(error)
        raise ModelError(f"{path} is not a detector from wake-train or wake-enroll: {cause}") from error


def _described(description: str | bytes) -> Phrase:
    fields = json.loads(description)
    if not (isinstance(fields["format"], int | float) and isinstance(fields["phrase"], str)):
        raise ValueError("'format' must be a number, and 'phrase' text")
    check_version(fields["format"], FORMAT_VERSION, "it", ModelError)
    letters_of(fields["phrase"])
    for key in ("pronunciations", "spellings"):
        if not isinstance(fields[key], list) or not 0 < len(fields[key]) <= _MOST_VARIANTS:
            raise ValueError(f"{key!r} must list 1 to {_MOST_VARIANTS}")
    phrase = Phrase(
        fields["phrase"],
        tuple(map(sounds_from, fields["pronunciations"])),
        tuple(map(letters_of, fields["spellings"])),
    )
    if not all(0 < len(sounds) <= 2 * MOST_LETTERS for sounds in phrase.pronunciations):
        raise ValueError("a pronunciation is empty or too long")
    if not set("".join(phrase.spellings)) <= set(LETTERS):
        raise ValueError("a spelling has other letters than a to z")
    return phrase
