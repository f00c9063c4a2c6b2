"""Gives sentences the lemmas, tags and trees of a spaCy pipeline, for a model that learned those.

The pipeline gets the sentences' own words, both in training and in prediction, so a model sees the
same kind of input whether that comes from a corpus or from raw text.
"""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from negjax.annotation.needs import LEARNED_SYNTAX, as_sentences, check_needs
from negjax.annotation.sentence import ROOT, Arc, Sentence, from_columns, sorted_arcs
from negjax.annotation.system import System
from negjax.errors import NegjaxError
from negjax.progress import progress_bar
from negjax.streams import duplicate

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Token

# For each kind of annotation that a model may need, the spaCy attribute that supplies it.
ATTRIBUTES = {"lemmas": "LEMMA", "tags": "TAG", "upos": "POS", "syntax": "DEP"}
_MAX_STRINGS = 2**20
_UNUSED_COMPONENTS = ("ner", "negjax")
# spaCy's models read spaces too, and tokenised sentences do not have them.
_NO_SPACE_BEFORE = re.compile(r"[.,;:!?)\]%]|(?i:n['\u2019]t|['\u2019](s|d|m|ll|re|ve))")
_NO_SPACE_AFTER = frozenset("([$")


@functools.cache
def load_pipeline(name: str) -> "Language":
    """Loads a pipeline by the name of its package, or from its folder."""
    import spacy

    try:
        return spacy.load(name, exclude=_UNUSED_COMPONENTS)
    except Exception as error:  # A pipeline is a program, and may raise anything.
        raise NegjaxError(
            f"The spaCy pipeline {name} cannot be loaded. If it is one of spaCy's, install it with "
            f"python -m spacy download {name}. spaCy says: {' '.join(str(error).split())}"
        ) from None


def not_supplied(needs: Iterable[str]) -> tuple[str, ...]:
    """Returns those of a model's needs that no spaCy pipeline can meet."""
    return tuple(need for need in needs if need not in ATTRIBUTES)


def annotated(sentences: Sequence[Sentence], pipeline: str, needs: Iterable[str]) -> list[Sentence]:
    """Replaces the sentences' lemmas, tags and trees with those of a pipeline."""
    nlp = load_pipeline(pipeline)
    check_needs(sentences, ())
    wanted = {"syntax" if need == LEARNED_SYNTAX else need for need in needs} & ATTRIBUTES.keys()
    docs = nlp.pipe((_as_doc(nlp, sentence.forms) for sentence in sentences), batch_size=128)
    done = []
    for sentence, doc in zip(progress_bar("sentences parsed", sentences), docs, strict=True):
        if len(doc) != len(sentence.forms):
            raise NegjaxError(
                f"{sentence.where}: the spaCy pipeline {pipeline} has joined or split words. Use "
                "one without a component that does that."
            )
        if lacking := sorted(x for x in wanted if not doc.has_annotation(ATTRIBUTES[x])):
            raise NegjaxError(
                f"The model needs {' and '.join(lacking)}, which the spaCy pipeline {pipeline} "
                "does not supply. Use one with a tagger, a lemmatizer and a parser."
            )
        done.append(with_annotation(sentence, list(doc)))
    if len(nlp.vocab.strings) > _MAX_STRINGS:  # spaCy's vocabulary would grow without bound.
        load_pipeline.cache_clear()
    return done


def _as_doc(nlp: "Language", forms: Sequence[str]) -> "Doc":
    """Returns a `Doc` that the parser cannot split into several sentences."""
    from spacy.tokens import Doc

    spaces = [
        not (form in _NO_SPACE_AFTER or _NO_SPACE_BEFORE.fullmatch(following))
        for form, following in zip(forms, (*forms[1:], "."), strict=True)
    ]
    words = [form.encode(errors="replace").decode() for form in forms]  # It takes no surrogates.
    return Doc(nlp.vocab, words, spaces, sent_starts=[i == 0 for i in range(len(forms))])


def with_annotation(sentence: Sentence, words: Sequence["Token"]) -> Sentence:
    """Gives a sentence the annotation of its words in spaCy. A head outside them is the root."""
    nodes = {word.i: node for node, word in enumerate(words, start=1)}
    heads = (ROOT if word.head.i == word.i else nodes.get(word.head.i, ROOT) for word in words)
    columns = sentence.columns._replace(
        lemmas=tuple(word.lemma_ or word.text for word in words),
        tags=tuple(word.tag_ or None for word in words),
        upos=tuple(word.pos_ or None for word in words),
    )
    kept = {x: getattr(sentence, x) for x in ("negations", "semantics", "document", "source")}
    syntax = sorted_arcs(map(Arc, heads, nodes.values(), (word.dep_ for word in words)))
    return from_columns(sentence.id, sentence.text, columns, syntax=syntax, **kept)


@dataclass(frozen=True)
class WithPipeline:
    """A system whose input a spaCy pipeline annotates. The output keeps the input's annotation."""

    system: System
    pipeline: str

    @property
    def needs(self) -> tuple[str, ...]:
        """What the system needs besides the pipeline's annotation."""
        return not_supplied(self.system.needs)

    def resolve(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """Returns the sentences with predicted negations in place of any that they had."""
        given = as_sentences(sentences)
        return with_negations_of(given, self.system.resolve(self._annotated(given)))

    def resolve_batches(self, batches: Iterable[list[Sentence]]) -> Iterator[list[Sentence]]:
        """Lazily resolves each batch."""
        given, ahead = duplicate(batches)
        predicted = self.system.resolve_batches(map(self._annotated, ahead))
        return map(with_negations_of, given, predicted)

    def _annotated(self, sentences: list[Sentence]) -> list[Sentence]:
        return annotated(sentences, self.pipeline, self.system.needs)


def with_pipeline(system: System, pipeline: str) -> System:
    """Returns a system that runs a pipeline first, if there is one and the system needs it."""
    is_needed = pipeline and not_supplied(system.needs) != tuple(system.needs)
    return WithPipeline(system, pipeline) if is_needed else system


def with_negations_of(given: Sequence[Sentence], predicted: Sequence[Sentence]) -> list[Sentence]:
    """Gives sentences the negations that were predicted for their annotated copies."""
    return [x.with_negations(y.negations or ()) for x, y in zip(given, predicted, strict=True)]
