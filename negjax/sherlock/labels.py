"""Flattens a sentence's negations into one label for each token."""

from negjax.annotation.sentence import Piece, Sentence

OUT = "O"
SCOPE = "N"
EVENT = "EVENT"
STOP = "NSTOP"  # The first token after a scope, unless it has another label.
CUE = "CUE"
AFFIXED = "MCUE"  # A word with an affixal (morphological) cue.


def flat_labels(sentence: Sentence) -> list[str]:
    """Returns each token's label. Where negations overlap, the one with the later cue wins."""
    labels = [OUT] * len(sentence.forms)

    def is_whole(piece: Piece) -> bool:
        return piece.end - piece.start == len(sentence.forms[piece.token])

    for negation in sorted(sentence.negations or (), key=lambda negation: negation.cue[0]):
        for piece in negation.cue:
            labels[piece.token] = CUE if is_whole(piece) else AFFIXED
        for label, pieces in ((SCOPE, negation.scope), (EVENT, negation.event)):
            for piece in filter(is_whole, pieces):
                labels[piece.token] = label
    pairs = zip([OUT, *labels], labels, strict=False)
    return [
        STOP if label == OUT and previous in (SCOPE, EVENT) else label for previous, label in pairs
    ]


def labels_by_model(sentence: Sentence) -> dict[str, list[str]]:
    """Returns the training labels of the scope CRF and of the event CRF.

    For the scope CRF, event tokens are labelled `SCOPE`. For the event CRF, scope tokens that are
    not events are labelled `OUT`.
    """
    labels = flat_labels(sentence)
    return {
        "scope": [SCOPE if label == EVENT else label for label in labels],
        "event": [OUT if label == SCOPE else label for label in labels],
    }
