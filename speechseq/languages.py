"""Languages, by the codes that Whisper uses."""

import re
from collections.abc import Iterable

from speechseq.defaults import DEFAULT_MODEL, TRANSDUCER_LANGUAGES, TRANSDUCER_MODEL, WHISPER_MODEL, Task
from speechseq.errors import SpeechseqError

_LISTED = """
    en:english zh:chinese de:german es:spanish ru:russian ko:korean fr:french ja:japanese pt:portuguese
    tr:turkish pl:polish ca:catalan nl:dutch ar:arabic sv:swedish it:italian id:indonesian hi:hindi
    fi:finnish vi:vietnamese he:hebrew uk:ukrainian el:greek ms:malay cs:czech ro:romanian da:danish
    hu:hungarian ta:tamil no:norwegian th:thai ur:urdu hr:croatian bg:bulgarian lt:lithuanian la:latin
    mi:maori ml:malayalam cy:welsh sk:slovak te:telugu fa:persian lv:latvian bn:bengali sr:serbian
    az:azerbaijani sl:slovenian kn:kannada et:estonian mk:macedonian br:breton eu:basque is:icelandic
    hy:armenian ne:nepali mn:mongolian bs:bosnian kk:kazakh sq:albanian sw:swahili gl:galician mr:marathi
    pa:punjabi si:sinhala km:khmer sn:shona yo:yoruba so:somali af:afrikaans oc:occitan ka:georgian
    be:belarusian tg:tajik sd:sindhi gu:gujarati am:amharic yi:yiddish lo:lao uz:uzbek fo:faroese
    ht:haitian_creole ps:pashto tk:turkmen nn:nynorsk mt:maltese sa:sanskrit lb:luxembourgish my:myanmar
    bo:tibetan tl:tagalog mg:malagasy as:assamese tt:tatar haw:hawaiian ln:lingala ha:hausa ba:bashkir
    jw:javanese su:sundanese yue:cantonese
"""
NAMES = {code: name.replace("_", " ") for code, name in (entry.split(":") for entry in _LISTED.split())}
# Media files tag their tracks by ISO 639-2, which has two codes for some languages.
_TAGS = """
    en:eng zh:zho,chi,cmn de:deu,ger es:spa ru:rus ko:kor fr:fra,fre ja:jpn pt:por tr:tur pl:pol ca:cat
    nl:nld,dut ar:ara sv:swe it:ita id:ind hi:hin fi:fin vi:vie he:heb uk:ukr el:ell,gre ms:msa,may cs:ces,cze
    ro:ron,rum da:dan hu:hun ta:tam no:nor,nob th:tha ur:urd hr:hrv bg:bul lt:lit la:lat mi:mri,mao ml:mal
    cy:cym,wel sk:slk,slo te:tel fa:fas,per lv:lav bn:ben sr:srp az:aze sl:slv kn:kan et:est mk:mkd,mac br:bre
    eu:eus,baq is:isl,ice hy:hye,arm ne:nep mn:mon bs:bos kk:kaz sq:sqi,alb sw:swa gl:glg mr:mar pa:pan si:sin
    km:khm sn:sna yo:yor so:som af:afr oc:oci ka:kat,geo be:bel tg:tgk sd:snd gu:guj am:amh yi:yid lo:lao
    uz:uzb fo:fao ht:hat ps:pus tk:tuk nn:nno mt:mlt sa:san lb:ltz my:mya,bur bo:bod,tib tl:tgl mg:mlg as:asm
    tt:tat ln:lin ha:hau ba:bak jw:jav su:sun
"""
_TAG_CODES = {tag: entry[:2] for entry in _TAGS.split() for tag in entry[3:].split(",")}
# Where a model does not say which language it heard.
UNDETERMINED = "und"
WITHOUT_SPACES = frozenset({"bo", "ja", "km", "lo", "my", "th", "yue", "zh"})

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese, Chinese, and their punctuation.
_UNSPACED = "[\u0e00-\u109f\u1780-\u17ff\u3001-\u30ff\u3400-\u9fff\uff00-\uffef]"
_NEEDLESS_SPACE = re.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})|(?<={_UNSPACED}[,.?!]) (?={_UNSPACED})")
_CODES = {name: code for code, name in NAMES.items()} | {
    "nb": "no",
    "jv": "jw",
    "fil": "tl",
    "mandarin": "zh",
}


def code_of(language: str | None) -> str | None:
    """From a code, a locale such as en-US, or an English name. None is for the model to detect."""
    typed = (language or "").strip().casefold()
    if typed in ("", "auto"):
        return None
    code = re.split("[-_]", typed)[0]
    if (code := _CODES.get(code, code)) not in NAMES:
        raise SpeechseqError(f"there is no language {language!r}; give a code or a name, as fr or French")
    return code


def code_of_tag(tag: str) -> str:
    """From a track's tag, such as ger, deu or de-AT. An unknown one is left as it is."""
    code = re.split("[-_]", tag.strip().casefold())[0]
    return _TAG_CODES.get(code) or _CODES.get(code, code)


def best_model_for(code: str | None, task: Task = "transcribe") -> str:
    """Of those that we name, the most accurate that can do it."""
    if task == "translate":
        return WHISPER_MODEL
    if code in (None, "en"):
        return DEFAULT_MODEL
    return TRANSDUCER_MODEL if code in TRANSDUCER_LANGUAGES else WHISPER_MODEL


def spaced(words: Iterable[str]) -> str:
    """With spaces, except between characters of scripts that have none."""
    return _NEEDLESS_SPACE.sub("", " ".join(words))


def space_between(first: str, second: str, language: str) -> str:
    """Latin words keep their spaces in any language, and scripts that have none never get one."""
    if not (first and second) or " " not in spaced((first[-2:], second[0])):
        return ""
    is_latin = (first[-1] + second[0]).isascii() and second[0].isalpha()
    return " " if is_latin or language not in WITHOUT_SPACES else ""


def joined(words: Iterable[str], language: str) -> str:
    parts = [""]
    for word in filter(None, words):
        parts += [space_between(parts[-1], word, language), word]
    return "".join(parts)
