"""Which spellings of an English word a reader takes for the same word."""

import functools
import re
import unicodedata

# What a plural's stem must end in, the plural's ending, and the endings that its singular may have.
# A guess that is no word does no harm, since it is only looked up. The inflection libraries know
# few of the Latin and Greek plurals.
_PLURALS = [
    ("..[^su]|eau|menu", "s", ""),
    (".(ss|us|x|z|ch|sh)|...o|gas|lens|iris|penis", "es", ""),
    ("..", "ies", "y"),
    (".[lr]|kni|li|wi|lea|loa|hoo", "ves", "f|fe"),
    ("..[sxtv]|ax|nar", "es", "is"),  # metastases, testes
    ("...", "i", "us"),  # emboli
    ("...", "ae", "a"),  # bullae
    ("...|ov", "a", "um"),  # diverticula
    ("...i|men|zo", "a", "on"),  # ganglia, phenomena
    (".", "ices", "ex|ix"),  # apices, varices
    ("...[any]", "[cg]es", "x"),  # pneumothoraces, phalanges
    ("ma", "ta", ""),  # fibromata
    ("m", "ina", "en"),  # foramina
    ("iti|iri", "des", "s"),  # arthritides
    ("corp|visc", "[eo]ra", "us"),
    ("fem", "ora", "ur"),
    ("t", "eeth", "ooth"),
    ("f", "eet", "oot"),
    ("child", "ren", ""),
    ("^m|wom", "en", "an"),
    ("^[lm]", "ice", "ouse"),
]
_RULES = [(re.compile(f"({x}){y}$"), z.split("|")) for x, y, z in _PLURALS]
_REPLACEMENTS = str.maketrans({"\u2019": "'", "\u0153": "oe", "\u00e6": "ae", "\u00f8": "o"})
_NOT_PLURALS = frozenset({"news", "does", "means"})
_MAY_BE_PLURAL = re.compile(r"(?:[siae]|en|eeth|eet)$")
# Ordinary words that are often acronyms too. The words that people list as terms, such as *flu*,
# *hip* and *rash*, are left out, since a list may simply have been typed in capitals.
_HOMOGRAPH_LIST = """
    ace act acts add age ago aid aids aim air all am an and ant any ape apt arc are ark art as ash
    ask at ate awe bad ban bars basic bat bay be beam beg best bet bid big bin bit bop bow box boy
    bud but buy by cab cage can cap caps care cart case cat charge chat chip chop clip cop cope core
    cost cot cow crab crest cue cup dad dam dash date day den did die dig dim din dip dips dish do
    don dot dress dub due dug ease ego elf end era err eve face fact fad fame fan far fast fed fee
    few fin find fish fix flag flair flap flat fog for fun fur gap gas gem get gist go got had has
    hat he help hem hen her hi him hire his hit hits home hop hope how hub hug hut idea if ill in
    ion is it its jam jar jet job kid kin kit lab lad lads lag lap laps last law lay lead led let
    lie life like lit log lot low mad man map maps mar mash mast mat may me men met mind mist mix
    mob mod mods mom mop more most mr mrs ms mug must my nap near need nest net new news nice nod
    nor not note now oak odd of off oh old on one or ore our out owe owl own pace pack pad pads pair
    pal pals pan pandas pans par part pass past pat paw pay pea peg pen pep per pet pick pie pig
    pins pip pit pits plan pod poems pop port post pot pots prism pro pub put race rad rads rag rage
    ram ran rap raw red rest rid ride rig rim rip rise risk rod rose row run sad safe sag sage same
    sap sat save saw say scared score sea see set sets she sign sin sip sir sirs sis sit six ski sky
    slap slip smart snap so soap sod soft son space stairs stamp star start stem step stop sum tab
    tabs tad tag tame tap taps tar team ten tens test the this tide tie time tin tip tips to toast
    ton too top tops toy trap traps trim trip try two up us use vat vet via wait war was wave way we
    web what when who why win wise wit won yes yet you zip
"""
_HOMOGRAPHS = frozenset(_HOMOGRAPH_LIST.split())


def is_homograph(word: str) -> bool:
    """Whether a word is in capitals, and would be an unrelated, ordinary word in lower case."""
    return word.isupper() and word.lower() in _HOMOGRAPHS


def fold(word: str) -> str:
    """Returns a word without its case, accents, ligatures and soft hyphens."""
    if word.isascii():
        return word.lower()
    letters = unicodedata.normalize("NFKD", word).casefold().translate(_REPLACEMENTS)
    return "".join(x for x in letters if not "\u0300" <= x <= "\u036f" and x != "\u00ad")


@functools.lru_cache(2**16)
def base_forms(word: str) -> tuple[str, ...]:
    """Returns the folded word, and then each singular that it may be the plural of."""
    folded = fold(word)
    if folded in _NOT_PLURALS or is_homograph(word) or not _MAY_BE_PLURAL.search(folded):
        return (folded,)
    matches = (
        (pattern.search(folded, max(len(folded) - 12, 0)), endings) for pattern, endings in _RULES
    )
    singulars = (folded[: x.end(1)] + ending for x, endings in matches if x for ending in endings)
    is_of_acronym = len(word) > 2 and word[:-1].isupper() and word[-1] == "s"  # MIs, CPUs
    return tuple(dict.fromkeys([folded, *singulars, *[folded[:-1]] * is_of_acronym]))
