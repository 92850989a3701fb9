"""French to English on Multi30k: two models with attention, their ensemble, and one without attention.

    python -m benchmarks.seq2seq.multi30k FOLDER

It goes on from what FOLDER holds. The corpus is non-commercial, so do not pass the models on.
"""

import gzip
import json
import subprocess
import sys
from pathlib import Path

from export.testbed.corpus import DATA

SETTINGS = """task = "translate"
data = "train.fr"
target = "train.en"
validation_data = "val.fr"
validation_target = "val.en"
steps = 1000
threads = 1
"""
RUNS = {
    "first": "seed = 1\n",
    "second": "seed = 2\n",
    "fixed": 'seed = 1\ncontext = "none"\nreverse_source = true\n',
}
SYSTEMS = {
    "attention": ["first"],
    "attention, another seed": ["second"],
    "ensemble of both": ["first", "second"],
    "no attention": ["fixed"],
}
TEST = "test_2016_flickr"
LONGEST = (9, 12, 15, 19)  # French words in each group of sentences but the last


def speechseq(*arguments: object) -> str:
    command = [sys.executable, "-m", "speechseq", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout


def prepare(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    for packed in (DATA / "text" / "multi30k").glob("*.gz"):
        (folder / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    for name, keys in RUNS.items():
        (folder / f"{name}.toml").write_text(SETTINGS + keys, encoding="utf-8")


def main(folder: Path) -> None:
    from sacrebleu.metrics.bleu import BLEU

    from speechseq.batch.outputs import OutputFile
    from speechseq.evaluation.report.attention_map import drawing
    from speechseq.text.markup import read_lines

    prepare(folder)
    for name in RUNS:
        if not (folder / name / "attention.json").exists():
            print(speechseq("train", "--config", folder / f"{name}.toml", "-o", folder / name))
    source, reference = folder / f"{TEST}.fr", folder / f"{TEST}.en"
    references, bleu = read_lines(reference), BLEU()
    groups: list[list[int]] = [[] for _ in range(len(LONGEST) + 1)]
    for index, line in enumerate(read_lines(source)):
        groups[sum(len(line.split()) > longest for longest in LONGEST)].append(index)
    spans = [f"{a + 1}-{b}" for a, b in zip((0, *LONGEST), LONGEST, strict=False)] + [f"{LONGEST[-1] + 1}+"]
    labels = [f"{span}\n({len(group)})" for span, group in zip(spans, groups, strict=True)]
    with drawing(OutputFile(folder / "bleu-by-length.png", force=True), 6, 3.4) as figure:
        axes = figure.subplots()
        for system, names in SYSTEMS.items():
            models = [f"--model={folder / name}" for name in names]
            printed = speechseq("translate", source, *models, "--ref", reference, "-f", "json")
            outputs = [json.loads(line)["text"] for line in printed.splitlines()]
            (folder / f"{'+'.join(names)}.en").write_text(
                "".join(f"{o}\n" for o in outputs), encoding="utf-8"
            )
            whole, *parts = (
                bleu.corpus_score([outputs[i] for i in group], [[references[i] for i in group]]).score
                for group in (range(len(outputs)), *groups)
            )
            print(f"{system}: BLEU {whole:.2f}; by length", *(f"{part:.1f}" for part in parts), flush=True)
            axes.plot(labels, parts, "o-", label=system)
        axes.set(xlabel="words in the French sentence (number of sentences)", ylabel="BLEU")
        axes.legend()
    print(bleu.get_signature())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
