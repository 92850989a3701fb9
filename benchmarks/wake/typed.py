"""Misses and false alarms of typed phrases, all six active at once, with household noise at 10 dB.

python -m benchmarks.wake.typed [PLOT]
"""

import sys
from functools import partial

import numpy as np

import speechseq
from export.testbed.corpus import clips
from export.testbed.wake_trials import BACKGROUND, Trial, hours_of, trials
from speechseq.wake.calibration import REACH_NATS

SENSITIVITIES = np.linspace(0, 1, 21)
MARKED = (6, 10, 14)
Curve = list[tuple[float, float]]


def detector(phrases: list[str], light: bool) -> speechseq.WakeDetector:
    recognizer = None if light else speechseq.load(device="cpu", plain=True, threads=1)
    return speechseq.WakeDetector(phrases, recognizer=recognizer, light=light)


def report(phrases: list[str], spoken: list[Trial], near: list[Trial], background: list[Trial]) -> None:
    print("| phrase | clips | missed | fired twice | fired another | false alarms | near misses fired |")
    misses = []
    for phrase in phrases:
        counts = [(t.fired.count(phrase), len(t.fired)) for t in spoken if t.clip.text == phrase]
        misses.append(np.mean([not own for own, _ in counts]))
        twice, another = sum(own > 1 for own, _ in counts), sum(total > own for own, total in counts)
        alarms, rhymes = (sum(t.fired.count(phrase) for t in part) for part in (background, near))
        print(f"| {phrase} | {len(counts)} | {misses[-1]:.1%} | {twice} | {another} | {alarms} | {rhymes} |")
    rate = sum(len(t.fired) for t in background) / len(phrases) / hours_of(background)
    crossed = np.mean([bool(set(t.fired) - {t.clip.text}) for t in spoken])
    print(f"mean misses {np.mean(misses):.1%}; {crossed:.1%} of clips fired another phrase")
    print(f"{rate:.2f} false alarms an hour for each phrase, over {hours_of(background):.1f} hours")
    print(f"near misses that fired, of {len(near)}:", [t.clip.text for t in near if t.fired])


def curve(phrases: list[str], spoken: list[Trial], background: list[Trial]) -> Curve:
    """False alarms an hour and misses, from the scores of one run at the default sensitivity."""
    points = []
    for threshold in (0.5 - SENSITIVITIES) * 2 * REACH_NATS:
        misses = [np.mean([not t.passes(p, threshold) for t in spoken if t.clip.text == p]) for p in phrases]
        alarms = np.mean([sum(t.passes(p, threshold) for t in background) for p in phrases])
        points.append((float(alarms / hours_of(background)), 100 * float(np.mean(misses))))
    return points


def plot(curves: dict[str, Curve], path: str) -> None:
    from matplotlib.figure import Figure

    axes = (figure := Figure((6, 3.8), layout="constrained")).subplots()
    for name, points in curves.items():
        axes.plot(*zip(*points, strict=True), "-o", markevery=list(MARKED), label=name)
        for index in MARKED:
            axes.annotate(f"{SENSITIVITIES[index]:.1f}", points[index], (5, 5), textcoords="offset points")
    axes.set_xscale("symlog", linthresh=0.1)
    axes.set_xticks([0, 0.1, 0.5, 1, 5, 10], ["0", "0.1", "0.5", "1", "5", "10"])
    axes.set(xlabel="false alarms an hour, for each phrase", ylabel="misses, %", xlim=(0, 10), ylim=(0, 50))
    axes.grid(alpha=0.3)
    axes.legend(title="dots: --sensitivity")
    figure.savefig(path, dpi=110)


def main(plot_path: str | None = None) -> None:
    spoken, near = clips("wake/phrases"), clips("wake/near-misses")
    background = [clip for folder in BACKGROUND for clip in clips(folder)]
    phrases, curves = sorted({clip.text for clip in spoken}), {}
    for name, light in (("--light", True), ("two stages", False)):
        heard = trials(partial(detector, phrases, light), spoken + near + background)
        parts = [[t for t in heard if t.clip in part] for part in map(set, (spoken, near, background))]
        print(f"\n{name}")
        report(phrases, *parts)
        curves[name] = curve(phrases, parts[0], parts[2])
        for sensitivity, (rate, missed) in list(zip(SENSITIVITIES, curves[name], strict=True))[::2]:
            print(f"sensitivity {sensitivity:.1f}: {missed:.1f}% missed, {rate:.2f} false alarms an hour")
    if plot_path:
        plot(curves, plot_path)


if __name__ == "__main__":
    main(*sys.argv[1:])
