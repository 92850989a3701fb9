"""From a model's name to a reader."""

from collections.abc import Sequence

from speechseq.defaults import Backend, Device
from speechseq.offline.ctc_reader import CtcReader
from speechseq.offline.reader import AnyReader
from speechseq.runtime.loading import load_model
from speechseq.runtime.progress import Progress
from speechseq.search.vocabulary import Vocabulary
from speechseq.settings import Settings


def load_reader(
    models: Sequence[str],
    device: Device,
    backend: Backend,
    threads: int | None,
    settings: Settings,
    progress: Progress,
) -> AnyReader:
    runner, tokenizer_file, blank = load_model(models[0], device, backend, threads, progress)
    return CtcReader(
        models[0], runner, Vocabulary.from_file(tokenizer_file, runner.sizes.tokens, blank), settings
    )
