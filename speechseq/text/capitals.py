"""Capitals for common acronyms and names. None of them is also an ordinary word, as "US" and "Apple" are."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from itertools import groupby

from speechseq.results import Word
from speechseq.text.edits import Edit, W, apply_edits, find_sentences, list_cores, runs_on, split_marks
from speechseq.text.numbers.forms import CARDINALS

_LONGEST_PAUSE_S = 0.5
_ACRONYMS = """
    NASA NATO UNESCO UNICEF OPEC FIFA UEFA NASDAQ NASCAR FEMA DARPA CERN NOAA OSHA HIPAA GDPR IKEA COVID
    SARS USA UK EU UAE USSR NYC FBI CIA NSA IRS FDA CDC EPA FAA FCC FTC DMV NHS IMF OECD WTO NGO BBC CNN NBC
    CBS HBO NPR PBS ESPN MTV NBA NFL NHL MLB NCAA MIT UCLA NYU IBM BMW AMD HSBC KFC DHL AWS CEO CFO CTO CIO
    HR GDP IPO KPI ROI CRM ERP MBA GPA FAQ ASAP DIY RSVP VIP ATM IBAN SUV UFO IQ DNA RNA HIV MRI ICU CPR
    ADHD PTSD ECG EEG IVF BMI TV DVD CD VCR VHS LCD OLED HDMI USB GPS SMS PC CPU GPU SSD PDF JPEG PNG CSV
    XML HTML CSS JSON SQL HTTP HTTPS URL API SDK GUI UI UX VPN DNS TCP SSH VR AI LLM GPT NLP RFID NFC QR
    LGBT LGBTQ
""".split()  # noqa: SIM905
_NAMES = """
    PowerPoint YouTube YouTuber iPhone iPad iPod iTunes iCloud iOS macOS MacBook AirPods PlayStation Xbox
    Nintendo LinkedIn WhatsApp TikTok Facebook Instagram Snapchat Reddit Pinterest Wikipedia Netflix Spotify
    PayPal Venmo eBay Airbnb FedEx Walmart Starbucks McDonald's Microsoft Google Gmail Skype FaceTime
    SharePoint OneDrive Dropbox Photoshop Salesforce Shopify WordPress GitHub GitLab JavaScript TypeScript
    MySQL PostgreSQL MongoDB Kubernetes Linux Ubuntu Firefox Bluetooth OpenAI ChatGPT Nvidia Intel Samsung
    Sony Huawei Nokia Toyota Honda Nissan Hyundai Volkswagen SpaceX Boeing Airbus Pfizer Disney Pixar
    Mastercard PhD mRNA
    Monday Tuesday Wednesday Thursday Friday Saturday Sunday January February April June July September
    October November December Christmas Easter Halloween Ramadan Hanukkah
    Africa African America American Asia Asian Australia Australian Europe European Antarctica Argentina
    Austria Belgium Brazil Britain British Canada Canadian Chinese Denmark Egypt England English Finland
    France Germany German Greece Greek India Indian Indonesia Iran Iraq Ireland Irish Israel Italy Italian
    Japanese Kenya Korea Korean Mexico Mexican Netherlands Nigeria Norway Pakistan Poland Portugal
    Portuguese Russia Russian Scotland Scottish Spain Spanish Sweden Swedish Switzerland Taiwan Thailand
    Ukraine Ukrainian Vietnam
    Amsterdam Beijing Berlin Boston California Chicago Dublin Edinburgh Florida London Madrid Moscow Paris
    Rome Seattle Sydney Texas Tokyo Toronto Washington
""".split()  # noqa: SIM905
_WRITTEN = {name.lower(): name for name in (*_ACRONYMS, *_NAMES)} | {"wifi": "Wi-Fi", "wi-fi": "Wi-Fi"}
_PLURALS = """TV DVD CD PC CPU GPU PDF URL API CEO ATM SUV UFO KPI NGO FAQ LLM LCD iPhone iPad PhD American
    European Monday Tuesday Wednesday Thursday Friday Saturday Sunday""".split()  # noqa: SIM905
_WRITTEN |= {f"{name.lower()}s": f"{name}s" for name in _PLURALS}
# As the recogniser may part them. Not "i phone" or "face time", which are said as two words too.
_PARTED = {"you tube", "i pad", "i pod", "i tunes", "wi fi", "tik tok", "git hub", "java script", "x box"}
_SLIDES = {"presentation", "presentations", "slide", "slides", "deck", "file"}


def with_name_capitals(words: Sequence[W], keep: Collection[int] = ()) -> tuple[W, ...]:
    """An acronym that was spelt out, as "f b i", becomes one word. The words indexed in `keep` stay."""
    edits = sorted([*_find_names(words), *_find_capitalised_numbers(words)])
    return apply_edits(words, (edit for edit in edits if not any(at in keep for at in range(*edit[:2]))))


def _find_names(words: Sequence[Word]) -> Iterator[Edit]:
    said, start = list_cores(words), 0
    while start < len(words):
        end = _find_end(words, said, start)
        if end - start > 2 and said[start] in ("a", "i") and not _write("".join(said[start:end])):
            start += 1  # "a t v"
        written = _write("".join(said[start:end]))
        if written and [split_marks(word.word).core for word in words[start:end]] != [written]:
            yield Edit(start, end, written)
        start = end


def _find_capitalised_numbers(words: Sequence[Word]) -> Iterator[Edit]:
    """Punctuation takes "nineteen ninety nine" for a name. Beside one, as in "Area Fifty One", it may be."""
    said = list_cores(words)
    for sentence in find_sentences(words):
        for is_number, group in groupby(sentence, lambda at: said[at] in CARDINALS):
            run = list(group)
            beside = [words[at].word for at in (run[0] - 1, run[-1] + 1) if at in sentence[1:]]
            if is_number and len(run) > 1 and not any(text[:1].isupper() and text != "I" for text in beside):
                yield from (Edit(at, at + 1, said[at]) for at in run if at != sentence.start)


def _find_end(words: Sequence[Word], said: list[str], start: int) -> int:
    """Letters are taken all together, so that nothing is picked out of a name that is being spelt."""
    is_joined = partial(runs_on, words, longest_pause_s=_LONGEST_PAUSE_S)
    two = " ".join(said[start : start + 2])
    if is_joined(start + 1) and (
        two in _PARTED or (two == "power point" and _SLIDES & {*said[start + 2 : start + 3]})
    ):
        return start + 2
    end = start + 1
    while len(said[end - 1]) == 1 and is_joined(end) and len(said[end].removesuffix("'s")) == 1:
        end += 1
    # "Is that a" and then "I think" are no acronym.
    return start + 1 if set(said[start:end]) <= {"a", "i"} else end


def _write(said: str) -> str | None:
    stem = said.removesuffix("'s")
    return _WRITTEN.get(said) or (_WRITTEN[stem] + said[len(stem) :] if stem in _WRITTEN else None)
