"""Finds the adjectives that a text applies to a noun, other than the one directly before it.

So the term *enlarged heart* is found in "the heart is mildly enlarged". There is no parser. The
patterns allow only words that cannot bring in another thing, and so miss a loosely built clause.
"""

import re
from collections.abc import Iterator

_REACH = 60  # The characters before a noun that are looked at.
_WORD = r"[^\W\d_]+"
_DETERMINER = r"(?:the|an?|this|that|these|those|my|your|his|her|its|our|their|both)"
_PREPOSITION = (
    r"(?:of|in|on|at|to|for|from|with|within|by|near|around|behind|beside|above|below|over|under"
    r"|inside|along|between|beneath|surrounding|overlying)"
)
_PLURAL_VERB = r"(?:are|were|appear|remain|seem|look|feel)"
_VERB = (
    rf"(?:{_PLURAL_VERB}(?:s|ed)?|is|was|be|been|being|felt|becomes?|became|gets?|got|getting"
    r"|ha[sd]|have|do|does|did|may|might|can|could|would|will|must|stays?|continues?|sounds?|which"
    r"|to|went|goes|gone|arrived|came|turned)(?:n['\u2019]?t)?"
)
_ADVERB = (
    r"(?:[a-z]{2,}ly(?<!family)(?<!belly)(?<!supply)(?<!assembly)(?<!aly)|not|never|no\s+longer|now"
    r"|still|again|also|very|too|so|quite|rather|somewhat|pretty|borderline|more|less|much|almost"
    r"|a\s+(?:bit|little)|(?:kind|sort)\s+of|at\s+least|perhaps|maybe|just|always|often|way|both"
    r"|neither|further|otherwise|already|mild|moderate|top|upper|x{2,})"
)
# A word for the same thing as the noun before it, as in "heart size".
_ASPECT = r"(?:size|silhouette|shadow|contours?|outline|volumes?|itself)"
_LINK = re.compile(
    rf"""(?ix) (?:['\u2019]s)? (?:\s+{_ASPECT})?
    (?P<other>\s+{_PREPOSITION}(?:\s+{_DETERMINER})?(?:\s+{_WORD}){{1,2}}?(?=\s+{_VERB}\b)
        | \s+and(?:\s+the)?(?:\s+{_WORD}){{1,2}}(?=\s+{_PLURAL_VERB}\b))?
    (?::|\s+-|,(?=\s+which))? (?P<verbs>(?:(?:\s+{_ADVERB})*\s+{_VERB}\b)*)"""
)
_PREDICATE = re.compile(rf"(?i)(?:\s+{_ADVERB})*\s+({_WORD})\b(?![-'\u2019/])")
_NEXT_PREDICATE = re.compile(r"(?i)(?:\s+in\s+size)?(?:,?\s+(?:and|but|n?or|yet|though|to)\b|,)")
# An adjective that goes on with any other word belongs to that word, as in "enlarged nodes".
_ENDS_PREDICATE = re.compile(
    rf"""(?ix) [ \t]*(?:[^\w\s]|[\r\n]|$) | \s+(?:{_PREPOSITION}|{_ADVERB}|(?P<object>{_DETERMINER}
    |it)|and|but|n?or|as|than|since|after|before|when|because|if|though|although|while|compared|due
    |today|yesterday|last|out|right|all|without|i|there|consistent|suggest\w+|measuring|enough|even
    |yet|despite|anymore|either|upon|during|until)\b"""
)
_NEGATED = re.compile(
    rf"(?i)\b(?:no|neither|not\s+(?:a|one)|(?:none|neither)\s+of\s+{_DETERMINER})\s+(?:{_WORD}\s+)?$"
)
_AFTER_PREPOSITION = re.compile(
    rf"(?i)(?P<aspect>\b{_ASPECT}\s+)?\b{_PREPOSITION}\s+(?:{_DETERMINER}\s+(?:{_WORD}\s+)?)?$"
)
_BEGINS_CLAUSE = re.compile(rf"(?i)(?:^|[^\w\s]|\n|\b(?:but|that))\s*(?:{_DETERMINER}\s+)?$")
_MODIFIER = (
    r"(?!normal|unremarkable|negative|reveal|show|demonstrat|caus)"
    r"(?:[a-z]{2,}(?:al|ic|ed|ous|ar|ary|ive|ile|ent|ant|ior|less|ful|ish|able)|left|right|upper"
    r"|lower|mid|old|new|small|large|little|big|tiny|main|front|rear|acute|mild|severe|dense|weak"
    r"|loose|broken|low|high|dead|bad|poor|thick|thin|sore|swollen)"
)
_BEFORE_NOUN = [
    re.compile(rf"(?i)(?<![\w-])({_MODIFIER})(?:\s+(?:and|or))?(?:\s+{_MODIFIER}){{{count}}}\s+$")
    for count in (1, 2)
]
_AFTER_VERB = re.compile(rf"(?i)\b(?:{_PLURAL_VERB}s?|is|was)(?:\s+{_ADVERB})*\s+$")
# After a verb these are no adjectives: "the pain is back" has no back pain.
_NOT_PREDICATES = frozenset(
    {"back", "left", "right", "off", "on", "out", "over", "down", "up", "no"}
)


def adjectives_of(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """Yields a match, with the adjective as group 1, for each that describes `text[start:end]`."""
    first = max(start - _REACH, 0)
    for pattern in _BEFORE_NOUN:
        match = pattern.search(text, first, start)
        if match and not _AFTER_VERB.search(text, first, match.start()):
            yield match
    link = _LINK.match(text, end)
    assert link  # Every part of it is optional.
    governor = _AFTER_PREPOSITION.search(text, first, start)
    if governor and not (governor["aspect"] or is_negated_subject(text, start)):
        return  # The subject is another noun.
    if link["other"] and not _BEGINS_CLAUSE.search(text, first, start):
        return
    position = link.end()
    while match := _PREDICATE.match(text, position):
        following = _ENDS_PREDICATE.match(text, match.end())
        if not following or (following["object"] and not link["verbs"]):
            return  # With an object it is a verb: "the screen cracked my nail".
        if match[1].lower() not in _NOT_PREDICATES:
            yield match
        if not (link["verbs"] and (conjunction := _NEXT_PREDICATE.match(text, match.end()))):
            return
        position = conjunction.end()


def is_negated_subject(text: str, start: int) -> bool:
    """Whether a word such as *no* or *neither* goes with the noun at an offset."""
    return bool(_NEGATED.search(text, max(start - _REACH, 0), start))
