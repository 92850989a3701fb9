"""From a model's name to a reader."""

from collections.abc import Sequence

from speechseq.defaults import DEFAULT_MODEL, WHISPER_MODEL, Backend, Device
from speechseq.errors import SpeechseqError
from speechseq.offline.ctc_reader import CtcReader
from speechseq.offline.punctuation_model import PunctuationModel
from speechseq.offline.reader import AnyReader
from speechseq.offline.transducer_reader import TransducerReader
from speechseq.offline.whisper_reader import Member, WhisperReader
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
