"""A trigram model in ARPA format, with interpolated Kneser-Ney smoothing."""

import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

_DISCOUNT = 0.75

Gram = tuple[str, ...]


def write_trigram(sentences: Iterable[str], path: Path) -> Path:
    lines = [("<s>", *sentence.split(), "</s>") for sentence in sentences]
    trigrams = Counter(line[at : at + 3] for line in lines for at in range(len(line) - 2))
    # Shorter grams count the different words that come before them. Nothing comes before <s>.
    bigrams = Counter(gram[1:] for gram in trigrams) + Counter(line[:2] for line in lines)
    unigrams = Counter(gram[1:] for gram in bigrams)
    probabilities: dict[Gram, float] = {(): 0.0}
    backoffs: dict[Gram, float] = {}
    for counts in (unigrams, bigrams, trigrams):
        totals, kinds = Counter[Gram](), Counter(gram[:-1] for gram in counts)
        for gram, count in counts.items():
            totals[gram[:-1]] += count
        backoffs |= {context: _DISCOUNT * kinds[context] / total for context, total in totals.items()}
        for gram, count in counts.items():
            own = (count - _DISCOUNT) / totals[gram[:-1]]
            probabilities[gram] = own + backoffs[gram[:-1]] * probabilities[gram[1:]]
    probabilities |= {("<unk>",): backoffs[()], ("<s>",): 1e-99}
    orders = [[gram for gram in probabilities if len(gram) == order] for order in (1, 2, 3)]
    text = ["\\data\\", *(f"ngram {order}={len(grams)}" for order, grams in enumerate(orders, 1))]
    for order, grams in enumerate(orders, 1):
        text += ["", f"\\{order}-grams:"]
        for gram in grams:
            backoff = f"\t{math.log10(backoffs[gram]):.6f}" if gram in backoffs else ""
            text.append(f"{math.log10(probabilities[gram]):.6f}\t{' '.join(gram)}{backoff}")
    path.write_text("\n".join([*text, "", "\\end\\", ""]), encoding="utf-8", newline="\n")
    return path
