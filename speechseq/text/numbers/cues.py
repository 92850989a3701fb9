"""The words around a number that say what it is. "Nineteen forty five" is a year, a time or a price."""

from speechseq.text.edits import make_set

CURRENCIES = {"dollar": "$", "dollars": "$", "euro": "€", "euros": "€"}
MONTHS = make_set("january february march april may june july august september october november december")
# "Five foot eleven" is one measure.
LARGER_UNITS = make_set(
    "pound pounds quid bucks foot feet stone hour hours minute minutes metre meter metres meters"
)
SMALLER_UNITS = make_set(
    "pence p cent cents inch inches ounce ounces pounds minute minutes second seconds centimetres centimeters"
)
# "Fifteen twenty minutes" is a rough count and no year.
COUNTED = (
    LARGER_UNITS
    | SMALLER_UNITS - {"p"}
    | set(CURRENCIES)
    | make_set(
        """days weeks months years times people men women yards miles kilometres kilometers kilos grams
        degrees points percent per vision hindsight each apiece grand"""
    )
)

# Right before a number.
BEFORE_YEARS = make_set("years circa copyright early late mid spring summer autumn fall winter fiscal")
BEFORE_TIMES = make_set("at until till til")
BEFORE_YEARS_OR_TIMES = make_set("from until till til by before after around between through")

# Anywhere near it.
OF_YEARS = make_set(
    """year years century centuries decade decades born died founded established built published released
    invented married graduated war reign election census era period budget edition season olympics"""
)
OF_TIMES = make_set(
    """o'clock today tonight tomorrow yesterday morning afternoon evening noon midnight daily weekdays
    monday tuesday wednesday thursday friday saturday sunday mondays tuesdays wednesdays thursdays fridays
    saturdays sundays open opens closes starts begins ends leaves departs arrives meet meeting appointment
    train bus flight ferry shift lunch dinner breakfast alarm waiting"""
)
OF_PRICES = make_set(
    """cost costs costing price prices priced pay pays paid paying charge charges charged fee fees bill
    total owe owes worth sale sell sells selling sold discount discounted reduced cheap cheaper expensive
    spend spent dollars euros pounds bucks cents tax retails"""
)
OF_SCORES = make_set(
    """score scores scored won win wins winning lost lose loses losing beat beats beaten lead leads led
    leading trailed trailing ahead behind halftime tied drew vote votes voted margin odds ratio"""
)
OF_CODES = make_set("code zip postcode pin number phone extension account card digits")
