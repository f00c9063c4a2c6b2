"""Sentences for people to read, with each negation marked as <cue>, {scope} and [event]."""

from negjax.annotation.sentence import Negation, Sentence

_BRACKETS = (("scope", "{", "}"), ("cue", "<", ">"), ("event", "[", "]"))  # From the outside in.


def marked_up(sentence: Sentence) -> str:
    """Returns a marked-up line for each negation, or one line of plain words if there is none."""
    lines = [_line(sentence, negation) for negation in sentence.negations or [Negation(())]]
    return "".join(f"{printable(f'{sentence.id}: {line}')}\n" for line in lines)


def printable(text: str) -> str:
    """Escapes control characters, so that a terminal displays them instead of acting on them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _line(sentence: Sentence, negation: Negation) -> str:
    parts = negation.parts()
    words = []
    for position, form in enumerate(sentence.forms):
        before, after = [""] * len(form), [""] * len(form)
        for role, opening, closing in _BRACKETS:
            for piece in (piece for piece in parts[role] if piece.token == position):
                before[piece.start] += opening
                after[piece.end - 1] = closing + after[piece.end - 1]
        words.append("".join(map("".join, zip(before, form, after, strict=True))))
    line = words[0]
    for word in words[1:]:  # Neighbours in a scope share one pair of braces.
        scope_continues = line.endswith("}") and word.startswith("{")
        line = f"{line[:-1]} {word[1:]}" if scope_continues else f"{line} {word}"
    return line
