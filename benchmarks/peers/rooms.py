"""One phrase in the six conditions of `benchmarks.wake.rooms`, through each engine that knows it."""

from benchmarks.peers.wake import SHARED_PHRASE, play_to
from benchmarks.wake.rooms import played, sample_of
from export.testbed.conditions import CONDITIONS

CLIPS = 40
ENGINES: tuple[tuple[str, str, dict[str, bool]], ...] = (
    ("speechseq", "speechseq", {"light": False}),
    ("speechseq `--light`", "speechseq", {"light": True}),
    ("openWakeWord", "openWakeWord", {}),
    ("microWakeWord", "microWakeWord", {}),
)


def main() -> None:
    spoken = [clip for clip in sample_of("wake/phrases", CLIPS) if clip.text == SHARED_PHRASE]
    scenes = [played(condition, clip) for condition in CONDITIONS for clip in spoken]
    print(f"| missed, of {len(spoken)} | {' | '.join(CONDITIONS)} |")
    for name, engine, options in ENGINES:
        fired = play_to(engine, scenes, [SHARED_PHRASE], **options)["fired"]
        missed = [fired[at : at + len(spoken)].count([]) for at in range(0, len(fired), len(spoken))]
        print(f"| {name} | {' | '.join(map(str, missed))} |", flush=True)
