"""Whisper as a recogniser, or an ensemble of several."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from speechseq.arrays import Floats
from speechseq.audio.chunking import Chunk, ChunkingOptions, halves_of
from speechseq.audio.units import FRAME_SECONDS, SAMPLE_RATE
from speechseq.decoding.alignment import warping
from speechseq.decoding.attention import AttentionHypothesis, Ensemble, Strategy, forced, search
from speechseq.decoding.words import FrameWord
from speechseq.errors import SpeechseqError
from speechseq.languages import WITHOUT_SPACES, spaced
from speechseq.models.engines import Engine
from speechseq.models.gaps import with_gaps_decoded
from speechseq.models.inspection import AttentionMap, Guide
from speechseq.models.phonemes.vad import count_speech_frames
from speechseq.models.protocol import Hypothesis, Model
from speechseq.models.speech import SYLLABLE_FRAMES, Evidence, is_speech
from speechseq.models.whisper.config import WHISPER_STEPS, WHISPER_TOKENS
from speechseq.models.whisper.features import STEP, whisper_features
from speechseq.models.whisper.runner import DecoderCache, WhisperRunner
from speechseq.models.whisper.skips import with_skips_decoded
from speechseq.models.whisper.tokens import WhisperTokens
from speechseq.models.whisper.words import timed_words
from speechseq.results import Alternative
from speechseq.settings import Settings

_MOST_TOKENS = WHISPER_TOKENS - 5
_TOKENS_A_SECOND = 20  # fast speech, in a script that takes several tokens for a letter
_SURE_OF_LANGUAGE = 0.8
_NO_SPEECH_THRESHOLD = 0.3
# The hallucination filter. Whisper's own `no_speech` is low on music and high on a short word, so the
# VAD is a second witness.
_SPEECH = (
    Evidence(speech_frames=8),
    Evidence(speech_frames=SYLLABLE_FRAMES, logprob_threshold=-1.2),
    Evidence(logprob_threshold=-0.6),
)
# A loop: a run of tokens said this often, and for this many tokens in all.
_LOOP_REPEATS, _LOOP_TOKENS = 3, 12


class Member(NamedTuple):
    runner: WhisperRunner
    tokens: WhisperTokens


class EncodedChunk(NamedTuple):
    """A chunk as each member has encoded it, up to the token that starts a text."""

    contexts: list[DecoderCache]
    steps: int  # that hold audio
    no_speech: float
    speech_frames: int
    languages: dict[str, float]


@dataclass(frozen=True)
class _Decoder:
    member: Member
    context: DecoderCache
    prompt: list[int]

    def start(self) -> tuple[Floats, DecoderCache]:
        log_probs, context = self.member.runner.decode(self.context, self.prompt, [len(self.prompt) - 1])
        log_probs[:, self.member.tokens.never_first] = -np.inf
        return self._text_only(log_probs), context

    def step(
        self, state: DecoderCache, parents: Sequence[int], tokens: Sequence[int]
    ) -> tuple[Floats, DecoderCache]:
        column = np.array(tokens)[:, None]
        log_probs, context = self.member.runner.decode(state, column, np.arange(len(tokens)), parents)
        return self._text_only(log_probs), context

    def _text_only(self, log_probs: Floats) -> Floats:
        log_probs[:, self.member.tokens.never] = log_probs[:, self.member.tokens.end + 1 :] = -np.inf
        return log_probs


class WhisperModel(Model[EncodedChunk]):
    default_beam = 5
    honours = frozenset({"task", "temperature", "alpha"})
    punctuates = can_ensemble = True
    times_words_exactly = False
    # A chunk costs as much as 30 s do, so it is filled.
    chunking = ChunkingOptions(
        min_speech_duration_s=20, max_speech_duration_s=26.4, min_silence_duration_s=3.2
    )

    def __init__(self, name: str, engines: Sequence[Engine], settings: Settings) -> None:
        if len({(engine.config.tokens, engine.config.mel_bands) for engine in engines}) > 1:
            raise SpeechseqError(
                f"{name} and its ensemble have different vocabularies, so they cannot be averaged"
            )
        self._members = [Member(WhisperRunner(engine), WhisperTokens(engine.folder)) for engine in engines]
        self._tokens, self._bands = self._members[0].tokens, engines[0].config.mel_bands
        self.languages = (*self._tokens.languages,) or ("en",)
        super().__init__(name, engines, settings)

    def _configure(self, settings: Settings) -> None:
        super()._configure(settings)
        self._strategy = Strategy(self.beam, settings.alpha, settings.temperature, settings.seed)

    def encode(self, chunk: Chunk) -> EncodedChunk:
        tokens, features = self._tokens, whisper_features(chunk.samples, self._bands, WHISPER_STEPS)
        firsts = [runner.decode(runner.encode(features), [tokens.start], [0]) for runner, _ in self._members]
        chances = np.mean([np.exp(log_probs[0]) for log_probs, _ in firsts], axis=0)
        steps = max(len(chunk.samples) // STEP, 1)
        return EncodedChunk(
            [c for _, c in firsts],
            steps,
            float(chances[tokens.no_speech]),
            count_speech_frames(chunk.samples),
            tokens.language_shares(chances),
        )

    def decode(
        self, chunk: Chunk, encoded: EncodedChunk, nbest: int = 1, language: str | None = None
    ) -> Hypothesis:
        language = self._language(encoded, language)
        candidates = self._candidates(encoded, language)
        words = self._words(chunk, encoded, language, candidates)
        decode_again = partial(self._decode_again, language=language)
        if self.settings.task != "translate":  # whose words do not follow the sound
            words = with_skips_decoded(chunk, words, decode_again)
        words = with_gaps_decoded(chunk, words, decode_again)
        scores: dict[str, float] = {}
        if nbest > 1 and candidates:
            scores[spaced(word.text for word in words)] = round(sum(candidates[0].log_probs), 4)
            for candidate in candidates[1:]:
                scores.setdefault(
                    self._tokens.decode(candidate.tokens).strip(), round(sum(candidate.log_probs), 4)
                )
        alternatives = tuple(Alternative(*pair) for pair in scores.items())[:nbest]
        return Hypothesis(words, language, alternatives, bool(words), encoded.languages[language])

    def objective(self, encoded: EncodedChunk, text: str) -> float:
        if len(tokens := self._tokens.encode(f" {text.strip()}".rstrip())) >= _MOST_TOKENS:
            return -np.inf
        decoder = self._decoder(encoded, self._language(encoded, None))
        return forced(decoder, tokens, self._tokens.end).score(self._strategy.alpha)

    def attention_map(self, chunk: Chunk, text: str | None = None) -> AttentionMap | None:
        if not text:
            return None
        encoded, tokens = self.encode(chunk), self._tokens.encode(f" {text.strip()}")[:_MOST_TOKENS]
        weights = self._attention(encoded, self._language(encoded, None), tokens).mean(axis=0)[:-1]
        end = chunk.start + weights.shape[1] * STEP / SAMPLE_RATE
        return AttentionMap([self._tokens.decode([token]) for token in tokens], weights, chunk.start, end)

    def predictions(self, chunk: Chunk, guide: Guide) -> Floats:
        runner, token = self._members[0].runner, self._tokens.start
        cache = runner.encode(whisper_features(chunk.samples, self._bands, WHISPER_STEPS))
        while token != self._tokens.end and not guide.is_done:
            log_probs, cache = runner.decode(cache, [token], [0])
            token, _ = guide.choose(log_probs[0])
        return np.stack(guide.rows)

    def _language(self, encoded: EncodedChunk, earlier: str | None) -> str:
        likeliest = max(encoded.languages, key=encoded.languages.__getitem__)
        in_doubt = encoded.languages[likeliest] < _SURE_OF_LANGUAGE
        return self.settings.language or (earlier if earlier and in_doubt else likeliest)

    def _decoder(self, encoded: EncodedChunk, language: str) -> Ensemble:
        prompt = self._tokens.prompt(language, self.settings.task)
        return Ensemble(
            [_Decoder(*pair, prompt) for pair in zip(self._members, encoded.contexts, strict=True)]
        )

    def _candidates(self, encoded: EncodedChunk, language: str) -> list[AttentionHypothesis]:
        """Empty where there is no speech."""
        if encoded.speech_frames < SYLLABLE_FRAMES and encoded.no_speech > _NO_SPEECH_THRESHOLD:
            return []
        most = min(round(10 + _TOKENS_A_SECOND * encoded.steps * FRAME_SECONDS / 4), _MOST_TOKENS)
        candidates = search(self._decoder(encoded, language), self._tokens.end, most, self._strategy)
        return [] if _is_hallucination(encoded, candidates[0]) else candidates

    def _words(
        self, chunk: Chunk, encoded: EncodedChunk, language: str, candidates: list[AttentionHypothesis]
    ) -> list[FrameWord]:
        if not candidates or not candidates[0].tokens:
            return []
        best = candidates[0]
        if (loop := _end_of_first_turn(best.tokens)) is not None or not best.ended:
            # What a speaker really repeats comes out of the halves again, and a loop does not.
            if halves := halves_of(chunk):
                return [word for half in halves for word in self._decode_again(half, language)]
            sound = (c for c in candidates if c.ended and _end_of_first_turn(c.tokens) is None)
            best = next(sound, AttentionHypothesis(best.tokens[:loop], best.log_probs[:loop]))
        starts = warping.first_steps(warping.affinity(self._attention(encoded, language, best.tokens)))
        spaced = self.settings.task == "translate" or language not in WITHOUT_SPACES
        return timed_words(chunk, best, starts, self._tokens, spaced)

    def _decode_again(self, part: Chunk, language: str) -> list[FrameWord]:
        encoded = self.encode(part)
        return self._words(part, encoded, language, self._candidates(encoded, language))

    def _attention(self, encoded: EncodedChunk, language: str, tokens: Sequence[int]) -> Floats:
        """[heads, tokens and the end, steps], as the first member predicted each."""
        runner, prompt = self._members[0].runner, self._tokens.prompt(language, self.settings.task)
        last_layer = [(runner.config.decoder_layers - 1, head) for head in range(runner.config.heads)]
        weights = runner.attention(
            encoded.contexts[0], [*prompt, *tokens], self._tokens.alignment_heads or last_layer
        )
        return weights[:, len(prompt) - 1 :, : encoded.steps]


def _is_hallucination(encoded: EncodedChunk, best: AttentionHypothesis) -> bool:
    is_sound = best.ended and _end_of_first_turn(best.tokens) is None
    mean_logprob = best.score(alpha=1) if is_sound else -math.inf
    return not is_speech(rule=_SPEECH, count_frames=lambda: encoded.speech_frames, mean_logprob=mean_logprob)


def _end_of_first_turn(tokens: Sequence[int]) -> int | None:
    """Where the tokens begin to repeat themselves, if they loop."""
    array = np.array(tokens)
    for period in range(1, len(array) // _LOOP_REPEATS + 1):
        repeated = max(_LOOP_REPEATS * period, _LOOP_TOKENS) - period
        if (at := (array[period:] == array[:-period]).tobytes().find(b"\1" * repeated)) >= 0:
            return int(at) + period
    return None
