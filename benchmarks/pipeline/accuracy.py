"""Word error rate of int8 against float32, and of one long file against its utterances apart."""

import speechseq
from export.testbed.corpus import DATA, joined, passages, wer
from speechseq.audio.units import SAMPLE_RATE
from speechseq.defaults import DEFAULT_MODEL
from speechseq.evaluation.datasets import read_dataset
from speechseq.evaluation.running import run_files
from speechseq.models.families import STORE
from speechseq.pipeline.loading import load_pipeline
from speechseq.progress import no_progress


def main() -> None:
    int8 = load_pipeline(device="cpu", plain=True)
    float32 = load_pipeline(
        STORE.converted(DEFAULT_MODEL, "float32", no_progress).path, device="cpu", plain=True
    )
    for folder in ("speech/clean", "speech/other"):
        quick = read_dataset(DATA / folder / "quick.jsonl")
        for name, pipeline in (("int8", int8), ("float32", float32)):
            outputs = [outcome.text for outcome in run_files(pipeline, quick).outcomes]
            print(f"{folder}, quick sample, {name}: WER {wer([u.reference for u in quick], outputs):.2f}")
        parts = passages(folder, 1200)
        samples, text = joined(parts)
        apart = wer(
            [text], [" ".join(speechseq.Recognizer(int8).transcribe(clip.path).text for clip in parts)]
        )
        whole = wer([text], [speechseq.Recognizer(int8).transcribe(samples, sample_rate=SAMPLE_RATE).text])
        print(f"{folder}, {len(text.split())} words: WER {apart:.2f} apart, {whole:.2f} as one file")


if __name__ == "__main__":
    main()
