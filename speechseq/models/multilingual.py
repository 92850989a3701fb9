"""The models that an English recogniser calls on for other languages. None is loaded until it is needed."""

import logging
import threading
from collections.abc import Callable
from copy import copy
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
        load_identifier: Callable[[], LanguageIdentifier] | None = None,
        load_model: Callable[[str, Settings], AnyModel] | None = None,
    ) -> None:
        self._load_identifier, self._load_model = load_identifier, load_model
        self._identifiers: list[LanguageIdentifier | None] = []  # one, once it has been tried
        self._models, self._announced = dict[str, AnyModel](), set[str]()
        self._lock, self._identifier_lock = threading.Lock(), threading.Lock()
        self.can_load = load_model is not None

    def freeze(self) -> "LanguageModels":
        """It downloads nothing, and loads only the identifier, which the two share."""
        frozen = copy(self)
        frozen.can_load = False
        return frozen

    def load_identifier(self) -> LanguageIdentifier | None:
        with self._identifier_lock:
            if not self._identifiers:
                try:
                    self._identifiers.append(self._load_identifier() if self._load_identifier else None)
                except ModelError as error:  # as on a machine that was given only the recogniser
                    _log.warning("Unclear speech is taken for English, for want of %s", error)
                    self._identifiers.append(None)
            return self._identifiers[0]

    def identify(self, samples: Floats, may_download: bool) -> dict[str, float] | None:
        """The probability of each language, if there is a model to tell."""
        is_ready = self._identifiers or not self._load_identifier or (may_download and self.can_load)
        if is_ready or not self.needs_download(LANGUAGE_ID_MODEL):
            identifier = self.load_identifier()
            return identifier.identify(samples) if identifier else None
        if LANGUAGE_ID_MODEL not in self._announced:
            self._announced.add(LANGUAGE_ID_MODEL)
            _log.warning("Some speech is unclear. If it is not English, name its language with --language.")
        return None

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
