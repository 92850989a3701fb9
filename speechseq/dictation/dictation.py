"""One dictation: samples in, text out, with no thread, clock or I/O."""

from dataclasses import replace

from speechseq.arrays import Floats
from speechseq.decoding.marks import bare, plain
from speechseq.dictation.composer import Composer
from speechseq.dictation.marks import BIAS
from speechseq.dictation.replacements import Replacements
from speechseq.dictation.typesetting import Typesetter
from speechseq.dictation.windows import HeardWord, WindowedDecoder
from speechseq.languages import UNDETERMINED
from speechseq.pipeline.drafts import EnglishRule
from speechseq.pipeline.stages import Pipeline
from speechseq.settings import MOST_HOTWORDS
from speechseq.text.abbreviating import with_abbreviations
from speechseq.text.capitals import with_name_capitals
from speechseq.text.english import guess_english
from speechseq.text.fillers import is_filler, without_fillers
from speechseq.text.numbers import with_digits
from speechseq.text.orthography import with_modern_spelling

# The next words may yet turn the last into digits or a name.
_UNSETTLED_WORDS = 2
_REPLACEMENT_WEIGHT = 0.5


class Dictator:
    """What dictations share. It holds no state of any."""

    def __init__(self, pipeline: Pipeline, replacements: Replacements) -> None:
        self.settings = settings = pipeline.settings
        if "hotwords" in pipeline.model.honours and settings.language in (None, "en"):
            bias = BIAS | dict.fromkeys(replacements.phrases, _REPLACEMENT_WEIGHT)
            bias = dict(list(bias.items())[: MOST_HOTWORDS - len(settings.hotwords)])
            pipeline = pipeline.changed(hotwords=bias | dict(settings.hotwords))
        self.model = pipeline.model
        self.punctuator = pipeline.punctuator
        self.hotword_parts = {part for text in settings.hotwords for part in text.split()}
        readable = [with_digits, with_name_capitals, with_abbreviations] if pipeline.has_marks else []
        rules = [with_modern_spelling, *readable]
        rules += [without_fillers] if settings.fillers == "drop" else []
        self.typesetter = Typesetter(
            replacements, [EnglishRule(rule) for rule in rules], not pipeline.has_marks
        )


class Dictation:
    def __init__(self, dictator: Dictator) -> None:
        self._dictator, self._decoder = dictator, WindowedDecoder(dictator.model)
        self._composer = Composer(dictator.typesetter, dictator.punctuator)
        self._text, self._is_stale, self._is_english = "", False, True

    @property
    def scratches_previous(self) -> bool:
        return self._composer.scratches_previous

    def feed(self, samples: Floats) -> None:
        """Float samples at 16 kHz."""
        was_at_pause, heard = self._decoder.is_at_pause, self._decoder.feed(samples)
        self._is_stale |= bool(heard) or was_at_pause != self._decoder.is_at_pause
        self._add(heard)

    def write(self) -> str:
        """The text so far. It grows at its end, but for "scratch that" and a few second thoughts."""
        if self._is_stale:
            self._is_stale, text = False, self._composer.write(self._decoder.is_at_pause)
            if not self._decoder.is_at_pause:
                held = max(_UNSETTLED_WORDS, self._dictator.typesetter.replacements.longest - 1)
                settled, *rest = text.rsplit(" ", held)
                settled = settled if len(rest) == held else ""
                is_shown = len(settled) < len(self._text) and text.startswith(self._text)
                text = self._text if is_shown else settled
            self._text = text
        return self._text

    def finish(self) -> str:
        self._add(self._decoder.finish())
        return self._composer.write(is_at_pause=True, is_over=True)

    def _add(self, heard: list[HeardWord]) -> None:
        dictator, language = self._dictator, self._decoder.language
        if language in ("en", None) or dictator.settings.task == "translate":
            self._is_english = True
        elif (verdict := language == UNDETERMINED and guess_english([h.word for h in heard])) is not None:
            self._is_english = verdict
        words = [
            # The names of marks were hotwords to the search alone.
            replace(w, verbatim=w.verbatim and _is_hotword(w.word, dictator), is_english=self._is_english)
            for w, _, _ in heard
        ]
        if dictator.settings.plain:
            words = [word if word.verbatim else replace(word, word=plain(word.word)) for word in words]
        heard = [one._replace(word=word) for one, word in zip(heard, words, strict=True) if word.word]
        # At once, so that none hides a mark's neighbour. Repeats wait, or "new line new line" would be one.
        if dictator.settings.fillers == "drop" and self._is_english and not dictator.model.punctuates:
            others = {at for at, word in enumerate(words) if word.verbatim or not is_filler(word.word)}
            kept = {word.start for word in without_fillers(words, others)}
            heard = [one for one in heard if one.word.start in kept]
        self._composer.add(heard)


def _is_hotword(text: str, dictator: Dictator) -> bool:
    return any(
        form in dictator.hotword_parts for form in (text, text.removesuffix("'s"), text[:-1], bare(text))
    )
