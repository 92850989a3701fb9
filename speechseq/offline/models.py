"""From a model's name to a reader."""

from collections.abc import Sequence
from pathlib import Path

from speechseq.defaults import DEFAULT_MODEL, WHISPER_MODEL, Backend, Device
from speechseq.errors import ModelError, SpeechseqError
from speechseq.offline.attention_reader import TASK, AttentionReader, numbered_tokens
from speechseq.offline.ctc_reader import CtcReader
from speechseq.offline.punctuation_model import PunctuationModel
from speechseq.offline.reader import AnyReader
from speechseq.offline.transducer_reader import TransducerReader
from speechseq.offline.whisper_reader import Member, WhisperReader
from speechseq.runtime.attention_folder import MANIFEST
from speechseq.runtime.attention_runner import AttentionModel
from speechseq.runtime.checkpoint import TOKENIZER
from speechseq.runtime.devices import default_threads
from speechseq.runtime.loading import Loaded, load_model
from speechseq.runtime.progress import Progress
from speechseq.runtime.whisper_runner import WhisperRunner
from speechseq.search.language_model import LanguageModel
from speechseq.search.vocabulary import Vocabulary
from speechseq.search.whisper_tokens import WhisperTokens
from speechseq.settings import Settings


def load_reader(
    models: Sequence[str],
    device: Device,
    backend: Backend,
    threads: int | None,
    settings: Settings,
    progress: Progress,
) -> AnyReader:
    """More than one model is an ensemble."""
    if (Path(models[0]) / MANIFEST).is_file():
        return _attention_reader(models, device, backend, threads, settings, progress)
    if models[0] == DEFAULT_MODEL:  # before gigabytes are downloaded in vain
        CtcReader.check(DEFAULT_MODEL, ("en",), settings)
    lm = None if settings.lm is None else LanguageModel(settings.lm)
    name, loaded = models[0], [load_model(model, device, backend, threads, progress) for model in models]
    runner, folder, blank, transducer = loaded[0]
    if isinstance(runner, WhisperRunner) or len(models) > 1:
        return WhisperReader(name, _members(models, loaded), settings)
    vocabulary = Vocabulary.from_file(folder / TOKENIZER, runner.sizes.tokens, blank)
    if transducer:
        return TransducerReader(name, runner, transducer, vocabulary, settings)
    reader = CtcReader(
        name, runner, vocabulary, settings, None, lm, PunctuationModel(threads or default_threads())
    )
    if not settings.plain:
        reader.punctuation.load(progress)
    return reader


def _attention_reader(
    models: Sequence[str],
    device: Device,
    backend: Backend,
    threads: int | None,
    settings: Settings,
    progress: Progress,
) -> AttentionReader:
    """The decoders of an ensemble share one pass of the frozen network."""
    AttentionReader.check(models[0], ("en",), settings)
    members = [AttentionModel(Path(model), TASK) for model in models]
    base = str(members[0].settings.get("model"))
    try:
        runner, folder, blank, _ = load_model(base, device, backend, threads, progress)
    except ModelError as error:
        raise ModelError(f"{models[0]} needs the recogniser that it was trained on: {error}") from error
    vocabulary = Vocabulary.from_file(folder / TOKENIZER, runner.sizes.tokens, blank)
    for name, member in zip(models, members, strict=True):
        if member.settings.get("model") != base or member.tokenizer.get_vocab() != numbered_tokens(
            vocabulary
        ):
            raise ModelError(f"{name} was trained on another recogniser than {base}")
    assert not isinstance(runner, WhisperRunner)
    punctuation = PunctuationModel(threads or default_threads())
    if not settings.plain:
        punctuation.load(progress)
    return AttentionReader(models[0], runner, vocabulary, settings, members, punctuation)


def _members(names: Sequence[str], loaded: Sequence[Loaded]) -> list[Member]:
    members: list[Member] = []
    for name, (runner, folder, _, _) in zip(names, loaded, strict=True):
        if not isinstance(runner, WhisperRunner):
            raise SpeechseqError(
                f"{name} cannot be in an ensemble; use Whisper models, as --model {WHISPER_MODEL}"
            )
        members.append(Member(runner, WhisperTokens(folder)))
        first = members[0].runner.sizes
        if (runner.sizes.tokens, runner.sizes.mel_bands) != (first.tokens, first.mel_bands):
            raise SpeechseqError(
                f"{name} and {names[0]} have different vocabularies, so they cannot be averaged"
            )
    return members
