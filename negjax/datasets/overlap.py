"""Finds sentences that two sets of data share, and tells a leak from ordinary repetition.

Real corpora repeat a few stock sentences, such as "Thank you." Between the splits of the corpora in
the catalogue, up to 3.2% of sentences are shared, and up to 0.33% are shared and long.
"""

import hashlib
import re
from collections.abc import Collection, Sequence

from negjax.annotation.sentence import Sentence

HASH_SIZE = 8  # In bytes.
_LONG = 6  # In words.
_MIN_SHARED = 3  # Fewer shared sentences than this are a leak only if there are no others.
_MAX_SHARE = 0.2
_MAX_SHARE_OF_LONG = 0.005
# All that may differ between two copies of a sentence that were tokenised by different tools.
_NOT_A_LETTER = re.compile(r"-[LR][RSC]B-|[\W_]")


def sentence_hash(sentence: Sentence) -> bytes:
    """A hash of a sentence's letters and digits, whatever their case and tokenisation."""
    letters = _NOT_A_LETTER.sub("", "".join(sentence.forms)).casefold()
    return hashlib.blake2b(letters.encode(), digest_size=HASH_SIZE).digest()


def is_leak(shared: Sequence[Sentence], total: int) -> bool:
    """Whether these, among `total` sentences, are more repetition than chance explains."""
    long = sum(sum(form[:1].isalnum() for form in x.forms) >= _LONG for x in shared)
    is_much = len(shared) >= min(_MIN_SHARED, total) and len(shared) > _MAX_SHARE * total
    return is_much or long >= _MIN_SHARED + int(_MAX_SHARE_OF_LONG * total)


def leaked(sentences: Sequence[Sentence], seen: Collection[bytes]) -> list[Sentence]:
    """Returns the sentences whose hashes have been `seen`, or nothing if they are no leak."""
    shared = [sentence for sentence in sentences if sentence_hash(sentence) in seen]
    return shared if is_leak(shared, len(sentences)) else []
