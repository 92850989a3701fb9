"""Multi30k's French, spoken by espeak-ng: synthetic speech, which Whisper finds far harder than people's.

python -m benchmarks.models.french MODEL [SENTENCES]
"""

import sys

import sacrebleu

import speechseq
from export.testbed.french import passages, spoken, word_error_rate
from speechseq.audio.units import SAMPLE_RATE
from speechseq.pipeline.loading import load_pipeline


def main(model: str, sentences: str = "20") -> None:
    pipeline = load_pipeline(model, device="cpu", language="fr")
    recognizer, texts = speechseq.Recognizer(pipeline), passages("fr", int(sentences))
    sounds = list(map(spoken, texts))

    def read(recognizer: speechseq.Recognizer) -> list[speechseq.Transcript]:
        return [recognizer.transcribe(sound, sample_rate=SAMPLE_RATE) for sound in sounds]

    print(
        f"WER {word_error_rate(texts, [transcript.text for transcript in read(recognizer)]):.1f}", flush=True
    )
    if "task" in pipeline.model.honours:
        translations = read(recognizer.using(language=None, task="translate"))
        print(f"detected: {' '.join(transcript.language for transcript in translations)}")
        english = [transcript.text for transcript in translations]
        print(f"translated: {sacrebleu.corpus_bleu(english, [passages('en', int(sentences))])}\n{english[0]}")


if __name__ == "__main__":
    main(*sys.argv[1:])
