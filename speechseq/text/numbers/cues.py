"""The words around a number that say what it is. "Nineteen forty five" is a year, a time or a price."""

from speechseq.text.edits import make_set

CURRENCIES = {"dollar": "$", "dollars": "$", "euro": "€", "euros": "€"}
MONTHS = make_set("january february march april may june july august september october november december")
RANGES = make_set("to or through until till til")
ONE_THING = make_set("a an one each every this that")
DETERMINERS = ONE_THING | make_set("the my your his her its our their these those")
SUBJECTS = make_set("i you he she it we they who that to will")
HEDGES = make_set("about like maybe roughly perhaps probably say")

# "Five foot eleven" is one measure.
LARGER_UNITS = frozenset(CURRENCIES) | make_set(
    "pound pounds quid buck bucks foot feet stone hour hours minute minutes metre meter metres meters"
)
SMALLER_UNITS = make_set(
    "pence cent cents inch inches ounce ounces pounds minute minutes second seconds centimetres centimeters"
)
PERIODS = make_set("seconds minutes hours days weeks months years")
# "Twenty five year olds" may be twenty of them.
SINGULAR_UNITS = make_set(
    """dollar euro pound cent second minute hour day week month year inch foot yard mile metre meter litre
    liter gallon ounce gram kilo ton page star bedroom room person seat piece story storey door lane way acre
    volt watt point kilometre kilometer"""
)
# "Fifteen twenty minutes" is a rough count and no year.
COUNTED = (LARGER_UNITS | SMALLER_UNITS | PERIODS) - {"second"} | make_set(
    """times people men women children yards miles kilometres kilometers kilos grams tons tonnes degrees
    points basis percent per vision eyesight hindsight split each apiece grand odd extra"""
)

# Right before a number.
BEFORE_YEARS = make_set(
    "in since during year years circa copyright early late mid spring summer autumn fall winter fiscal fy"
)
BEFORE_YEARS_OR_TIMES = make_set("from until till til by before after around between through")
BEFORE_MONTHS = make_set("on of in since by until from ended ending")
BEFORE_LABELS = make_set("room flight extension route highway suite apartment")
BEFORE_PRICES = make_set("it's that's is be only just for from at around")
# What follows these is as often a price, a time or a list as a year.
BEFORE_VALUES = make_set(
    """it's that's is are were be only just me you him us them arrive page pages verse verses age ages aged"""
)
# Right after it.
HALVES_OF_DAY = ("am", "pm", "a m", "p m", "a.m", "p.m")
TIMES_OF_DAY = (
    *(f"{lead} {part}" for lead in ("in the", "this") for part in ("morning", "afternoon", "evening")),
    *("at night", "last night", "tonight", "tomorrow", "sharp"),
)
RATES = ("a month", "a week", "a year", "a day", "a share", "a piece", "plus tax")
STREETS = make_set(
    "street st avenue ave road rd boulevard blvd lane drive court place way parkway highway terrace"
)
BEFORE_STREETS = make_set("north south east west broadway")

# Anywhere near it.
OF_YEARS = make_set(
    """year years century centuries decade decades born died founded established built published released
    invented married graduated war reign election census era period budget edition season olympics quarter"""
)
OF_TIMES = make_set(
    """o'clock today tonight tomorrow yesterday morning afternoon evening noon midnight daily weekdays
    monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays fridays
    saturdays sundays open opens closes starts begins ends leaves departs arrives meet meeting appointment
    train bus flight ferry shift lunch dinner breakfast alarm waiting wake reservation"""
)
# Or of another measure that is said like a time: "bake at four fifteen".
OF_PRICES = make_set(
    """cost costs costing price prices priced pay pays paid paying charge charges charged fee fees bill
    total owe owes worth sale sell sells selling sold discount discounted reduced cheap cheaper expensive
    fare rent spend spent dollars euros pounds bucks cents tax retails trading trades shares stock rate
    interest oven bake pressure speed"""
)
OF_SCORES = make_set(
    """score scores scored won win wins winning lost lose loses losing beat beats beaten lead leads led
    leading trailed trailing halftime tied drew vote votes voted odds ratio ratings"""
)
OF_CODES = make_set("code zip postcode pin number phone call dial extension account card digits room flight")
OF_HOUSES = make_set("live lives lived living address located deliver office house")

# No name has one of these in it.
LINKING_WORDS = DETERMINERS - {"one"} | make_set(
    """me us you him them it we they he she i is are was were be been am at to of on in for from with by and
    or but so as if not no here there now it's that's will would can could has have had"""
)


def is_plural(word: str) -> bool:
    is_regular = word.endswith("s") and not word.endswith(("ss", "us", "is", "'s"))
    return (is_regular and word not in LINKING_WORDS) or word in ("people", "men", "women", "children")
