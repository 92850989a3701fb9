"""The models that an English recogniser calls on for other languages. None is loaded until it is needed."""

import logging
import threading
from collections.abc import Callable
from dataclasses import fields

from speechseq.arrays import Floats
from speechseq.defaults import LANGUAGE_ID_MODEL, TRANSDUCER_MODEL, WHISPER_MODEL
from speechseq.errors import ModelError
from speechseq.languages import NAMES
from speechseq.models.families import FAMILIES, STORE
from speechseq.models.loading import CPU_PRECISIONS
from speechseq.models.protocol import AnyModel
from speechseq.models.whisper.language_id import LanguageIdentifier
from speechseq.settings import Settings

_DOWNLOAD_SIZES = {TRANSDUCER_MODEL: "2.5 GB", WHISPER_MODEL: "1 GB"}  # of the pinned weights
_log = logging.getLogger(__name__)


class LanguageModels:
    """Threads and streams can share one."""

    def __init__(
        self,
        identifier: LanguageIdentifier | None = None,
        load_identifier: Callable[[], LanguageIdentifier] | None = None,
        load_model: Callable[[str, Settings], AnyModel] | None = None,
    ) -> None:
        """Without the loaders, there is only what it is given."""
        self._identifier, self._load_identifier, self._load_model = identifier, load_identifier, load_model
        self._models, self._announced, self._lock = dict[str, AnyModel](), set[str](), threading.Lock()
        self.can_load = load_model is not None

    def freeze(self) -> "LanguageModels":
        return LanguageModels(self._identifier)

    def identify(self, samples: Floats, may_download: bool) -> dict[str, float] | None:
        """The probability of each language, if there is a model to tell."""
        if not self._identifier and (may_download or not self.needs_download(LANGUAGE_ID_MODEL)):
            with self._lock:
                try:
                    self._identifier = self._identifier or (self._load_identifier and self._load_identifier())
                except ModelError as error:  # as on a machine that was given only the recogniser
                    _log.warning("Unclear speech is taken for English, for want of %s", error)
                self._load_identifier = None
        return self._identifier.identify(samples) if self._identifier else None

    def needs_download(self, name: str) -> bool:
        return not (
            name in self._models or STORE.find_cached(name, *CPU_PRECISIONS) or STORE.has_original(name)
        )

    def load(self, name: str, settings: Settings) -> AnyModel:
        """With those of the settings that it honours."""
        assert self._load_model
        with self._lock:
            settings, loaded = _keep_honoured(name, settings), self._models.get(name)
            # Kept with its settings, since a long list of hotwords is slow to prepare.
            self._models[name] = loaded.using(settings) if loaded else self._load_model(name, settings)
            return self._models[name]

    def announce(self, name: str, settings: Settings, recording: str, language: str) -> None:
        """Once for each model, however many recordings go to it."""
        if name in self._announced:
            return
        self._announced.add(name)
        kept = _keep_honoured(name, settings)
        lost = [one.name for one in fields(kept) if getattr(kept, one.name) != getattr(settings, one.name)]
        _log.warning(
            "%s has speech that sounds like %s, which goes to %s%s%s. To choose yourself, use --language.",
            recording,
            NAMES[language].title(),
            name,
            f" (a download of {_DOWNLOAD_SIZES[name]})" if self.needs_download(name) else "",
            f", without the settings that it lacks: {', '.join(lost)}" if lost else "",
        )


def _keep_honoured(name: str, settings: Settings) -> Settings:
    return next(family for family in FAMILIES if name in family.pins).model.keep_honoured(settings)
