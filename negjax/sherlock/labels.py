"""Flattens a sentence's negations into one label for each token."""

from negjax.annotation.sentence import Piece, Sentence

OUT, SCOPE, EVENT, STOP, CUE, AFFIXED = "O", "N", "EVENT", "NSTOP", "CUE", "MCUE"


def flat_labels(sentence: Sentence) -> list[str]:
    """Where negations overlap, the later one decides. The first token after a scope is a stop."""
    labels = [OUT] * len(sentence.tokens)

    def is_whole(piece: Piece) -> bool:
        return piece.end - piece.start == len(sentence.tokens[piece.token].form)

    for negation in sorted(sentence.negations or (), key=lambda negation: negation.cue[0]):
        for piece in negation.cue:
            labels[piece.token] = CUE if is_whole(piece) else AFFIXED
        for label, pieces in ((SCOPE, negation.scope), (EVENT, negation.event)):
            for piece in filter(is_whole, pieces):
                labels[piece.token] = label
    pairs = zip([OUT, *labels], labels, strict=False)
    return [STOP if label == OUT and last in (SCOPE, EVENT) else label for last, label in pairs]


def labels_by_model(sentence: Sentence) -> dict[str, list[str]]:
    """What each CRF learns. To one an event is scope, and to the other, scope is out."""
    labels = flat_labels(sentence)
    return {
        "scope": [SCOPE if label == EVENT else label for label in labels],
        "event": [OUT if label == SCOPE else label for label in labels],
    }
