from pathlib import Path

import pytest

from speechseq import SpeechseqError
from speechseq.evaluation.scores.rating_sheets import Item, read_ratings
from speechseq.evaluation.scores.ratings import kappas

WORDS = ["a", "b", "c", "d", "e", "f"]


@pytest.fixture
def rate(command, write):
    """Line n of the output has n - 1 wrong words."""
    output = write("hyp", *(" ".join(["x"] * n + WORDS[n:]) for n in range(6)))
    reference = write("ref", *[" ".join(WORDS)] * 6)

    def with_ratings(**raters):
        rows = [f"{n},{name},{value}" for name, values in raters.items() for n, value in enumerate(values, 1)]
        sheet = write("ratings.csv", "line,rater,adequacy", *rows)
        arguments = ["score", output, "--ref", reference, "--metric=wer", "--ratings", sheet]
        return command(*arguments, "--json")["ratings"]["adequacy"], command(*arguments)

    return with_ratings


def test_kappa_of_a_worked_example():
    # 20 and 15 of 50 agree, and chance would give half.
    first, second = [1] * 25 + [0] * 25, [1] * 20 + [0] * 5 + [1] * 10 + [0] * 15
    assert kappas(first, second) == pytest.approx({"kappa": 0.4, "weighted_kappa": 0.4})
    assert kappas([1, 2, 3], [2, 3, 4]) == pytest.approx({"kappa": -2 / 7, "weighted_kappa": 4 / 7})
    assert kappas([3, 3], [3, 3])["kappa"] is None


def test_z_scores_take_out_harshness(rate):
    found, _ = rate(kind=[10, 9, 8, 7, 6, 5], harsh=[3, 2.5, 2, 1.5, 1, 0.5])
    kind, harsh = ([entry["z"] for entry in rater["z_scores"]] for rater in found["raters"].values())
    assert kind == pytest.approx(harsh)
    assert kind[0] == pytest.approx(2.5 / (35 / 12) ** 0.5)
    assert found["correlations"]["wer"] == pytest.approx({"pearson": -1, "spearman": -1, "kendall": -1})


def test_the_three_correlations_differ(rate):
    found, _ = rate(only=[1, 2, 3, 4, 60, 5])
    expected = {"pearson": 97.5 / (17.5 * 2717.5) ** 0.5, "spearman": 1 - 6 * 2 / 210, "kendall": 13 / 15}
    assert found["correlations"]["wer"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("odd", [[1, 1, 2, 3, 4, 5], [3] * 6])
def test_only_the_odd_rater_is_flagged(rate, odd):
    found, printed = rate(first=[5, 5, 4, 3, 2, 1], second=[5, 4, 4, 2, 2, 1], odd=odd)
    assert [name for name, rater in found["raters"].items() if rater["flagged"]] == ["odd"]
    assert printed.count("disagrees with the rest") == 1


def test_whole_systems_can_be_rated(command, write):
    first, *others = (write(f"test.{n}.en", " ".join(["x"] * n + WORDS[n:])) for n in range(3))
    flags = [f"--compare={path}" for path in others]
    flags += ["--ratings", write("r.csv", "system,score", "0,90", "test.2.en,70", "1,80")]
    result = command("score", first, "--ref", first, "--metric=wer", "--json", *flags)
    assert result["ratings"]["score"]["correlations"]["wer"]["pearson"] == pytest.approx(-1)


@pytest.mark.parametrize(
    "lines",
    [
        ["line,rater,rating", "1,A,4.5", "2,A,3", "1,B,2"],
        [
            "Our ratings;;;",
            "",
            "Line; Rater; Rating; Notes",
            '1;A;4,5;"two',
            'lines"',
            ";;;",
            "2;a;3;",
            "1;B;2",
        ],
        ["item\tannotator\trating", "1.0\tA\t4.5", "2\tA\t3", "1\tB\t2", "2\tB\tN/A"],
        ["line,text,A,B", '1,"well, yes",4.5,2', "2,no,3,"],
    ],
)
def test_sheets_as_people_save_them(write, lines):
    found = read_ratings(write("r.csv", *lines, end="\r\n", encoding="utf-8-sig"), [Path("hyp")], 2)
    assert found == {"rating": {"A": {Item(0, 0): 4.5, Item(0, 1): 3}, "B": {Item(0, 0): 2}}}


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2,A,good", "fluency is 'good', which is not a number"),
        ("0,A,3", "the line rated must be a number from 1 to 2, not '0'"),
        ("1,A,3", "A has given this another fluency"),
        ("2,,3", "the rater is not named"),
        ("2,A,3,5", "it has 4 cells under 3 headings"),
        ('2,"A,3', "its quotes do not pair up"),
    ],
)
def test_a_bad_row_is_named(write, row, message):
    with pytest.raises(SpeechseqError, match=f"r.csv, line 3: {message}"):
        read_ratings(write("r.csv", "line,rater,fluency", "1,A,4", row), [Path("hyp")], 2)


WIDE = {"rating": {"A": {Item(0, 0): 4, Item(0, 1): 1}, "Max": {Item(0, 0): 2, Item(0, 1): 3}}}


@pytest.mark.parametrize(
    "lines",
    [
        ["line,A,Max,Average", "1,4,2,3", "2,1,3,2", "Average,2.5,2.5,2.5"],
        ["ID,Line no.,docId,A,Max,Mean score,Std. dev.,Min", "7,1,9,4,2,3,1,2", "8,2,9,1,3,2,1,1"],
        ["#,Unnamed: 0,line,A,Max,Total", "1,0,1,4,2,6", "2,1,2,1,3,4"],
        ["line,rater,Rating (1-5)", "1,A,4", "2,A,1", "1,Max,2", "2,Max,3", "1,Mean,3"],
    ],
)
def test_ids_and_averages_are_neither_raters_nor_scales(write, caplog, lines):
    assert (read_ratings(write("r.csv", *lines), [Path("hyp")], 2), caplog.messages) == (WIDE, [])


def test_scales_are_told_apart(write):
    def read(*lines):
        return {s: [*raters] for s, raters in read_ratings(write("r.csv", *lines), [Path("hyp")], 2).items()}

    assert read("ID,line,rater,style,Average", "7,1,A,4,4") == {"style": ["A"]}
    assert read("line,Adequacy A,Fluency A", "1,4,2") == {
        "adequacy": ["Adequacy A"],
        "fluency": ["Fluency A"],
    }
    assert read("line,Average", "1,4") == {"rating": ["Average"]}


@pytest.mark.parametrize(
    ("lines", "warning"),
    [
        (["line,rater,fluency,style", "1,A,4,2"], "'style' is not read"),
        (["line,A,Time spent", "1,4,20"], "'Time spent' is not read"),
        (["line,A,B,Moyenne", "1,4,1,2.5", "2,3,3,3"], "'Moyenne' is read as ratings, but sums up"),
        (["line,A,Zeile", *(f"{n},3,{n}" for n in range(1, 7))], "'Zeile' is read as ratings, but counts"),
    ],
)
def test_a_doubtful_column_is_named(write, caplog, lines, warning):
    read_ratings(write("r.csv", *lines), [Path("hyp")], 6)
    [message] = caplog.messages
    assert warning in message
