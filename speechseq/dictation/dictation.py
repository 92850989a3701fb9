"""One dictation: samples in, text out, with no thread, clock or I/O."""

from dataclasses import replace
from os.path import commonprefix

from speechseq.arrays import Floats
from speechseq.decoding.marks import bare, plain
from speechseq.dictation.composer import Composer
from speechseq.dictation.items import SpokenItem
from speechseq.dictation.marks import BIAS
from speechseq.dictation.replacements import Replacements
from speechseq.dictation.typesetting import Typesetter
from speechseq.dictation.windows import WindowedDecoder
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
_ADDRESS_BIAS = dict.fromkeys(
    ["dot", "dot com", "dot org", "dot net", "dot co dot uk", "underscore", "gmail"], 1.3
)


class Dictator:
    """What dictations share. It holds no state of any."""

    def __init__(self, pipeline: Pipeline, replacements: Replacements) -> None:
        self.settings = settings = pipeline.settings
        if "hotwords" in pipeline.model.honours and settings.language in (None, "en"):
            bias = BIAS | _ADDRESS_BIAS | dict.fromkeys(replacements.phrases, _REPLACEMENT_WEIGHT)
            bias = dict(list(bias.items())[: MOST_HOTWORDS - len(settings.hotwords)])
            pipeline = pipeline.changed(hotwords=bias | dict(settings.hotwords))
        self.model = pipeline.model
        self.tagger, self.adds_marks = pipeline.tagger, pipeline.needs_punctuation
        self.hotword_parts = {part for text in settings.hotwords for part in text.split()}
        readable = [with_digits, with_name_capitals, with_abbreviations] if pipeline.has_marks else []
        rules = [*map(EnglishRule, [with_modern_spelling, *readable]), *pipeline.filler_stages()]
        self.typesetter = Typesetter(replacements, rules, not pipeline.has_marks)


class Dictation:
    def __init__(self, dictator: Dictator, composer: Composer | None = None) -> None:
        """With the `composer` that goes on from an earlier dictation."""
        self._dictator, self._decoder = dictator, WindowedDecoder(dictator.model)
        self.composer = composer or Composer(dictator.typesetter, dictator.tagger, dictator.adds_marks)
        self._text, self._is_stale, self._is_english = self.composer.text, False, True

    def feed(self, samples: Floats) -> None:
        """Float samples at 16 kHz."""
        was_at_pause, heard = self._decoder.is_at_pause, self._decoder.feed(samples)
        self._is_stale |= bool(heard) or was_at_pause != self._decoder.is_at_pause
        self._add(heard)

    def write(self) -> str:
        """The text so far. It grows at its end, but for "scratch that" and a few second thoughts."""
        if self._is_stale:
            self._is_stale, text = False, self.composer.write(self._decoder.is_at_pause)
            if not self._decoder.is_at_pause:
                held = max(_UNSETTLED_WORDS, self._dictator.typesetter.replacements.longest - 1)
                settled, *rest = text.rsplit(" ", held)
                shown = commonprefix([self._text, text])  # noqa: RUF071
                text = max(settled if len(rest) == held else "", shown, key=len)
            self._text = text
        return self._text

    def finish(self) -> str:
        self._add(self._decoder.finish())
        return self.composer.write(is_at_pause=True, is_over=True)

    def _add(self, heard: list[SpokenItem]) -> None:
        dictator, language = self._dictator, self._decoder.language
        if language in ("en", None) or dictator.settings.task == "translate":
            self._is_english = True
        elif (verdict := language == UNDETERMINED and guess_english([h.word for h in heard])) is not None:
            self._is_english = verdict
        words = [
            # The names of marks were hotwords to the search alone.
            replace(w, verbatim=w.verbatim and _is_hotword(w.word, dictator), is_english=self._is_english)
            for w in (item.word for item in heard)
        ]
        if dictator.settings.plain:
            words = [word if word.verbatim else replace(word, word=plain(word.word)) for word in words]
        heard = [replace(one, word=word) for one, word in zip(heard, words, strict=True) if word.word]
        # At once, so that none hides a mark's neighbour. Repeats wait, or "new line new line" would be one.
        if dictator.settings.fillers == "drop" and self._is_english and not dictator.model.punctuates:
            others = {at for at, word in enumerate(words) if word.verbatim or not is_filler(word.word)}
            kept = {word.start for word in without_fillers(words, others)}
            heard = [one for one in heard if one.word.start in kept]
        self.composer.add(heard)


def _is_hotword(text: str, dictator: Dictator) -> bool:
    return any(
        form in dictator.hotword_parts for form in (text, text.removesuffix("'s"), text[:-1], bare(text))
    )
