import random

import pytest

from speechseq.results import Word
from speechseq.text.numbers import with_digits
from tests.text.words import Tagged, spoken, text_of


def written(text, keep=()):
    return text_of(with_digits(spoken(text), keep))


WRITTEN = {
    "Twenty five percent, or three per cent.": "25%, or 3%.",
    "in nineteen eighty four": "in 1984",
    "It was nineteen oh five.": "It was 1905.",
    "in ten sixty six and twenty twenty four": "in 1066 and 2024",
    "the nineteen eighties and eighteen hundreds": "the 1980s and 1800s",
    "two thousand and five": "2005",
    "three thousand two hundred and one men": "3,201 men",
    "a hundred and twenty days": "120 days",
    "a hundred percent": "100%",
    "between one hundred and two hundred": "between 100 and 200",
    "ten, twenty, thirty": "10, 20, 30",
    "She was twenty. Five came.": "She was 20. Five came.",
    "three point one four": "3.14",
    "zero point oh five percent": "0.05%",
    "two point five million dollars": "$2.5 million",
    "one trillion": "1 trillion",
    "two million three hundred thousand": "2,300,000",
    "five dollars and five cents.": "$5.05.",
    "twelve euros fifty cents": "€12.50",
    "a twenty dollar bill": "a $20 bill",
    "twenty five pounds": "25 pounds",
    "five to ten percent": "5 to 10%",
    "July fourth seventeen seventy six": "July 4th, 1776",
    "the twenty first century": "the 21st century",
    "the twenty second of May": "the 22nd of May",
    "thirty seconds": "30 seconds",
    "at seven thirty": "at 7:30",
    "six oh five p m or nine am": "6:05 p m or 9 am",
    "call five five five oh one nine nine": "call 5550199",
    "Oh twenty five!": "Oh 25!",
    "The shop is open from thirteen thirty until sixteen forty five.": (
        "The shop is open from 13:30 until 16:45."
    ),
    "from nineteen thirty nine to nineteen forty five": "from 1939 to 1945",
    "The war lasted from nineteen fourteen until nineteen eighteen.": (
        "The war lasted from 1914 until 1918."
    ),
    "We won the game in twenty eighteen.": "We won the game in 2018.",
    "We won the twenty eighteen final.": "We won the 2018 final.",
    "We lost twenty one to nineteen.": "We lost 21 to 19.",
    "We won eleven nil.": "We won 11 nil.",
    "We won twenty five to seven.": "We won 25 to 7.",
    "twenty five to eleven": "25 to 11",
    "nine thirty to ten thirty": "9:30 to 10:30",
    "from nine thirty to ten thirty a m": "from 9:30 to 10:30 a m",
    "nine thirty to 10:30": "9:30 to 10:30",
    "from nine am to five thirty": "from 9 am to 5:30",
    "from nine to five thirty p m": "from 9 to 5:30 p m",
    "twelve and a half percent": "12.5%",
    "12 and a half percent": "12.5%",
    "twenty um five percent": "25%",
    "twenty, um, five percent": "25%",
    "Twenty, uh, um, five, uh, percent.": "25%.",
    "in um nineteen, uh, eighty four": "in um 1984",
    "Twenty-five percent of the twenty-first century": "25% of the 21st century",
    "two-thirds of forty-two": "two-thirds of 42",
    '"Twenty-five," he said.': '"25," he said.',
    "5 to ten percent": "5 to 10%",
    "five to 10%": "5 to 10%",
    "twelve pounds and fifty pence": "12 pounds and 50 pence",
    "from five dollars to fifteen dollars": "from $5 to $15",
    "three out of twenty five": "3 out of 25",
    "from the first to the fifteenth of May": "from the 1st to the 15th of May",
    "the fifth of May, nineteen eighty": "the 5th of May, 1980",
    "July fourth, seventeen seventy six": "July 4th, 1776",
    "July 4th, nineteen ninety nine": "July 4th, 1999",
    "March fifteen, twenty twenty": "March 15, 2020",
    "the zip code is seven zero zero two, three.": "the zip code is 70023.",
    "the zip code is seven, zero, zero, two, three.": "the zip code is 70023.",
    "seven one five, one three nine, zero seven eight seven": "7151390787",
    "five five five, one two three four": "5551234",
    "Nineteen eighty four was a good year.": "1984 was a good year.",
    "since twenty fifteen": "since 2015",
    "by twenty fifty": "by 2050",
    "the train leaves at sixteen forty five": "the train leaves at 16:45",
    "the train leaves at three fifty": "the train leaves at 3:50",
    "half the twenty men": "half the 20 men",
    "eight, nine, ten, eleven and twelve": "8, 9, 10, 11 and 12",
    "Oh, twenty.": "Oh, 20.",
    "one hundred and thirty five dollars": "$135",
    "twenty dollars, thirty dollars": "$20, $30",
    "in twenty nineteen, twenty twenty and twenty twenty one": "in 2019, 2020 and 2021",
    "from a hundred to two hundred": "from 100 to 200",
    "Write to sales at example. Dot com or visit example. Dot org slash help.": (
        "Write to sales@example.com or visit example.org/help."
    ),
    "john dot smith at gmail dot com": "john.smith@gmail.com",
    "My email is j s m i t h twenty three at harper valley dot co dot u k.": (
        "My email is jsmith23@harpervalley.co.uk."
    ),
    "Find us at example dot com.": "Find us at example.com.",
    "I work at amazon dot com": "I work at amazon.com",
    "go to w w w dot harper valley dot com slash sign dash up": "go to www.harpervalley.com/sign-up",
    "h t t p s colon slash slash docs dot python dot org slash three": "https://docs.python.org/3",
    "Write to sales at example.com or visit example.org slash help.": (
        "Write to sales@example.com or visit example.org/help."
    ),
    "email me at jane underscore doe at example dot net": "email me at jane_doe@example.net",
    "on january twenty two thousand nine he was sworn in": "on january 20, 2009 he was sworn in",
    "january twenty two two thousand nine": "january 22, 2009",
    "in january twenty two thousand people came": "in january 22,000 people came",
    "as of march thirty one twenty twenty two": "as of march 31, 2022",
    "it's due march third": "it's due march 3rd",
    "from q one to q four twenty twenty one": "from Q1 to Q4 2021",
    "twelve percent in the third quarter": "12% in the third quarter",
    "up five million or eleven percent": "up 5 million or 11%",
    "our twenty twenty one results": "our 2021 results",
    "the twenty nineteen twenty school year": "the 2019-20 school year",
    "by twenty thirty": "by 2030",
    "on the twenty second we left": "on the 22nd we left",
    "in nineteen, eighty four": "in 1984",
    "the sixteen forty five train": "the 16:45 train",
    "ten fifteen Elm Street": "1015 Elm Street",
    "flight two thirty leaves tomorrow": "flight 230 leaves tomorrow",
    "a twenty one dollar fee": "a $21 fee",
    "a fifteen second question": "a 15 second question",
    "a hundred and ninety million": "190 million",
    "a dollar and fifty two cents": "$1.52",
    "between twenty and thirty dollars": "between 20 and 30 dollars",
    "double five six one": "5561",
    "Five, five, five. Zero, zero, zero, one.": "5550001.",
    "It's seven zero zero two. Three.": "It's 70023.",
    "My code is 5, 5, 5, 0, 0, 0, 1.": "My code is 5550001.",
    "Call 555. 1234.": "Call 555-1234.",
    "in nineteen twenty": "in 1920",
    "the year is nineteen eighty four": "the year is 1984",
    "It is 715. 139. 0787.": "It is 715-139-0787.",
    "my number is eight hundred five five five twelve thirty four": "my number is 8005551234",
    "one ninety two dot one six eight dot zero dot ten": "192.168.0.10",
    "I have an account at yahoo dot com": "I have an account at yahoo.com",
    "I bought two at amazon dot com": "I bought two at amazon.com",
    "more info at example dot com": "more info at example.com",
    "contact j smith at example dot com": "contact jsmith@example.com",
    "my email is john double seven at gmail dot com": "my email is john77@gmail.com",
    "three hundred and fifty thousand dollars": "$350,000",
    "a hundred and twenty million euros": "€120 million",
    "six million euro of revenues": "€6 million of revenues",
    "by twenty fifty or twenty sixty": "by 2050 or 2060",
    "four five six Oak Avenue": "456 Oak Avenue",
    "two thousand five hundred and sixteen Mill Road": "2516 Mill Road",
    "home at eleven forty last night": "home at 11:40 last night",
    "the time is eleven twenty three": "the time is 11:23",
    "my email is down at gmail dot com": "my email is down at gmail.com",
    "example dot com slash my a p i slash help": "example.com/myapi/help",
    "example dot com slash help and his slash her bank": "example.com/help and his slash her bank",
    "will dot smith at my bank dot com": "will.smith@mybank.com",
}
UNCHANGED = [
    "one of us",
    "seven eighty eight",
    "the first two",
    "you may first ask",
    "a twenty second delay",
    "two or three hundred",
    "twenty to thirty thousand",
    "between two hundred and three thousand",
    "half a million dollars",
    "two and a half million",
    "a few hundred thousand",
    "a thousand times",
    "a hundred dollar bill",
    "at one point two men left",
    "point five percent",
    "one point two point three",
    "in fifteen twenty minutes",
    "bake at three fifty",
    "eleven thirty",
    "twenty four seven",
    "fifty fifty",
    "two thirds",
    "twenty five hundredths",
    "twenty one's",
    "two thousand, five hundred",
    "two hundred, and fifty",
    "five dollars fifty",
    "one two three",
    "oh oh oh",
    "which one am I",
    "one million thousand",
    "ten or twelve",
    "The shirt costs nineteen ninety nine.",
    "It's nineteen ninety nine.",
    "That'll be nineteen ninety five, please.",
    "only nineteen ninety nine a month",
    "from thirteen thirty until sixteen forty five",
    "from eighteen thirty to twenty fifteen",
    "we won the game twenty eighteen",
    "They beat us twenty one nineteen.",
    "We won three to one.",
    "It's twenty past seven.",
    "It's twenty five minutes past eleven.",
    "at half past eleven",
    "a quarter to twelve",
    "nine fifty to ten twenty",
    "twelve and a half years",
    "twenty two and three quarters",
    "eleven and two thirds",
    "twenty um. Five percent",
    "nineteen, eighty four",
    "twenty um thirty percent",
    "a twenty-five-year-old man",
    "a hundred twenty-year-old",
    "20 euros",
    "2 million and twenty",
    "five foot eleven",
    "five feet eleven inches",
    "two hours and thirty minutes",
    "twelve pounds fifty",
    "one in twenty",
    "It's seven zero zero two. Three came.",
    "the code is four five six, one more thing",
    "the train leaves by twenty thirty",
    "priced at twelve thirty",
    "the nineteen thirty train",
    "oh nine hundred hours",
    "a twentieth of the cost",
    "three. Point five",
    "gave twenty five to one of them",
    "March, ten thirty",
    "the dot com bubble",
    "we use dot net",
    "a polka dot in the corner",
    "put a red dot at the top",
    "she wore a dot in her hair",
    "go to red dot in the corner",
    "twenty one dollar bills",
    "twenty five year olds",
    "two hundred dollar bills",
    "thirty first time buyers",
    "meet me at ten fifteen Elm Street",
    "on august thirty one thousand people marched",
    "in two thousand thirty percent of homes",
    "in twenty twenty five percent left",
    "in twenty twenty two people died",
    "we talked until nine eleven yesterday",
    "it cost a hundred and two days later it broke",
    "a dollar fifty two",
    "a dollar twenty five each",
    "one million two",
    "there were twenty twenty five kids",
    "the total comes to nineteen twenty five",
    "ages eighteen twenty four",
    "set the oven at four fifteen",
    "this may one day help",
    "recovered in ten twelve barrels",
    "sales in h one two one",
    "up to q two one nine",
    "driven by twenty twenty twenty two point three percent",
    "two hundred and fifty two hundred and sixty",
    "one thousand four hundred and twenty one million dollars",
    "a one point two point or seven point scale",
    "tickets are nineteen ninety five",
    "it went up to nineteen ninety five",
    "she was nineteen twenty at the time",
    "we need twenty thirty more",
    "twenty twenty five more people",
    "it's twenty fifteen now",
    "page nineteen twenty",
    "The account grew by 500. 2019 was the best year.",
    "The number was 300, 1500 was the aim.",
    "The scores were five, four, five, three, five.",
    "by june twenty two thousand homes were lost",
    "ninety to a hundred thousand",
    "twenty nine volt batteries",
    "the twenty first graders",
    "the stock closed at twelve fifteen",
    "Slides two, three, five, six.",
    "100, 200, 1000",
    "one nine two dot one six eight dot one",
    "one nine two dot one six eight dot zero dot three hundred",
    "go to best buy dot com",
    "write to john smith at example dot com",
    "my email is hosted at fastmail dot com",
    "sign up for email alerts at example dot com",
    "",
]


@pytest.mark.parametrize("text", WRITTEN)
def test_numbers_are_written_in_digits(text):
    assert written(text) == WRITTEN[text]


@pytest.mark.parametrize("text", UNCHANGED)
def test_small_and_doubtful_numbers_stay_words(text):
    assert with_digits(spoken(text)) == tuple(spoken(text))


def test_a_number_spans_its_words_and_the_rest_are_untouched():
    words = spoken("about twenty five percent, yes")
    number = Word("25%,", words[1].start, words[3].end, pytest.approx(0.9**3))
    assert with_digits(words) == (words[0], number, words[4])


def test_a_hotword_stays_with_the_number_it_is_part_of():
    assert written("Forever Twenty One has forty shops", keep={0, 1, 2}) == "Forever Twenty One has 40 shops"
    assert written("twenty One", keep={1}) == "twenty One"


def test_a_number_keeps_the_other_fields_of_its_words():
    words = [Tagged("twenty", 0, 1, 1, "A", tag=7), Tagged("five", 1, 2, 1, "A", overlap=True)]
    assert with_digits(words) == (Tagged("25", 0, 2, 1, "A", overlap=True, tag=7),)


def test_two_speakers_never_share_a_number_or_an_address():
    assert written("twenty | five percent") == "20 5%"
    assert written("twenty | um | five percent") == "20 um 5%"
    assert written("example | dot com") == "example dot com"


@pytest.mark.parametrize("filler", ["um", "uh", ", um,", ", uh, um,"])
def test_a_filler_anywhere_in_a_number_changes_nothing(filler):
    for text in (
        "two hundred and twenty five percent",
        "five dollars and five cents",
        "three point one four",
    ):
        for at in (at for at, character in enumerate(text) if character == " "):
            assert written(f"{text[:at]} {filler}{text[at:]}".replace(" ,", ",")) == written(text)


def test_digits_that_are_read_out_slowly_are_one_code():
    words = [*spoken("seven zero zero two"), Word("three", 3.5, 3.8, 1)]
    assert text_of(with_digits(words)) == "70023"


def test_a_hesitation_does_not_make_two_numbers_of_one():
    words = [Word("two", 0, 0.2, 1), Word("hundred", 0.2, 0.5, 1), Word("fifty", 2, 2.4, 1)]
    assert with_digits(words) == tuple(words)


def test_any_jumble_keeps_its_times_in_order():
    rng = random.Random(0)
    pool = " ".join([*WRITTEN, *UNCHANGED]).split()
    for _ in range(2000):
        words = spoken(" ".join(rng.choices(pool, k=8)))
        times = [time for word in with_digits(words) for time in (word.start, word.end)]
        assert times == sorted(times)
        assert (times[0], times[-1]) == (words[0].start, words[-1].end)
