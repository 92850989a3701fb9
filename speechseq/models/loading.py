"""From a model's name to a reader."""

from collections.abc import Sequence
from pathlib import Path

from speechseq.decoding.language_model import LanguageModel
from speechseq.decoding.vocabulary import Vocabulary
from speechseq.defaults import DEFAULT_MODEL, WHISPER_MODEL, Backend, Device
from speechseq.errors import ModelError, SpeechseqError
from speechseq.models.attention.folder import MANIFEST
from speechseq.models.attention.model import TASK, AttentionModel, numbered_tokens
from speechseq.models.attention.runner import TrainedDecoder
from speechseq.models.ctc import CtcModel
from speechseq.models.parakeet.transducer import TransducerModel
from speechseq.models.protocol import AnyModel
from speechseq.models.runners import Loaded, load_model
from speechseq.models.whisper.model import Member, WhisperModel
from speechseq.models.whisper.runner import WhisperRunner
from speechseq.models.whisper.tokens import WhisperTokens
from speechseq.pipeline.punctuation import PunctuationModel
from speechseq.progress import Progress
from speechseq.runtime.devices import default_threads
from speechseq.settings import Settings
from speechseq.store.checkpoint import TOKENIZER


def load_reader(
    models: Sequence[str],
    device: Device,
    backend: Backend,
    threads: int | None,
    settings: Settings,
    progress: Progress,
) -> AnyModel:
    """More than one model is an ensemble."""
    if (Path(models[0]) / MANIFEST).is_file():
        return _attention_reader(models, device, backend, threads, settings, progress)
    if models[0] == DEFAULT_MODEL:  # before gigabytes are downloaded in vain
        CtcModel.check(DEFAULT_MODEL, ("en",), settings)
    lm = None if settings.lm is None else LanguageModel(settings.lm)
    name, loaded = models[0], [load_model(model, device, backend, threads, progress) for model in models]
    runner, folder, blank, transducer = loaded[0]
    if isinstance(runner, WhisperRunner) or len(models) > 1:
        return WhisperModel(name, _members(models, loaded), settings)
    vocabulary = Vocabulary.from_file(folder / TOKENIZER, runner.sizes.tokens, blank)
    if transducer:
        return TransducerModel(name, runner, transducer, vocabulary, settings)
    reader = CtcModel(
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
) -> AttentionModel:
    """The decoders of an ensemble share one pass of the frozen network."""
    AttentionModel.check(models[0], ("en",), settings)
    members = [TrainedDecoder(Path(model), TASK) for model in models]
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
    return AttentionModel(models[0], runner, vocabulary, settings, members, punctuation)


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
