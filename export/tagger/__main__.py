"""Makes the tagger of marks and case. It takes two hours of one core, and resumes after a kill.

python -m export.tagger WORK
"""

import sys
from pathlib import Path

from export.tagger.examples import Examples
from export.tagger.graph import write
from export.tagger.heard import hear_interviews, hear_readers
from export.tagger.network import load_base
from export.tagger.prose import read_prose
from export.tagger.training import fit_to_speech, train_on_prose
from speechseq.models import tagger


def main(work: Path) -> None:
    work.mkdir(parents=True, exist_ok=True)
    prose = list(read_prose())
    network = load_base({token.word for document in prose for token in document.tokens})
    examples = Examples(prose, network)
    train_on_prose(network, examples, prose, work)
    fit_to_speech(network, examples, prose, hear_interviews(work), list(hear_readers(work)), work)
    write(network, Path(tagger.__file__).parent)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
