"""A trained SHERLOCK: how it resolves sentences, and how it is stored."""

import hashlib
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from negjax import files, stored
from negjax.annotation.needs import as_sentences, check_needs, check_tag_set, graph_of, tags_of
from negjax.annotation.sentence import Sentence, from_columns
from negjax.annotation.system import System
from negjax.models.manifest import load_system, read_manifest, write_manifest
from negjax.progress import progress_bar
from negjax.sherlock.crf import Crf, Features, prepared
from negjax.sherlock.features import features
from negjax.sherlock.rebuilding import rebuild

SYSTEM = "sherlock"
MODELS = ("scope", "event")
CUE_MODEL = "cues"  # The subfolder with a model that finds the cues, if they are not given.


def features_of(sentence: Sentence, needs: Container[str]) -> Features:
    """Returns each token's features, from only the columns and graphs that `needs` lists."""
    unread = (None,) * len(sentence.forms)
    has_tags = "tags" in needs or "upos" in needs
    columns = sentence.columns._replace(
        lemmas=sentence.columns.lemmas if "lemmas" in needs else unread,
        tags=tags_of(sentence, "upos" in needs) if has_tags else unread,
    )
    graphs = [graph_of(sentence, name) for name in ("syntax", "semantics") if name in needs]
    visible = from_columns(sentence.id, None, columns, negations=sentence.negations)
    return features(visible, [arc for graph in graphs for arc in graph])


def with_only_cues(sentences: Sequence[Sentence], cue_finder: System | None) -> list[Sentence]:
    """Returns the sentences with cues only: those that `cue_finder` predicts, or else gold cues."""
    return [s.cues_only() for s in (cue_finder.resolve(sentences) if cue_finder else sentences)]


@dataclass(frozen=True)
class Sherlock:
    """A trained SHERLOCK system.

    Attributes:
        crfs: The CRF for scopes and the CRF for events, by their names in `MODELS`.
        crf_needs: The annotations that the CRFs need in their input.
        stem_is_event: Whether the stem of a word with an affixal cue is usually the negated event.
        tags: The part-of-speech tags that the CRFs have learned from, if those are known.
        cue_finder: The model that predicts the cues, or None if they are given.
    """

    crfs: dict[str, Crf]
    crf_needs: tuple[str, ...]
    stem_is_event: bool
    tags: tuple[str, ...]
    cue_finder: System | None

    @property
    def needs(self) -> tuple[str, ...]:
        """What input sentences must have besides their words."""
        for_cues = self.cue_finder.needs if self.cue_finder else ()
        return tuple(dict.fromkeys((*self.crf_needs, *for_cues)))

    def resolve(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """Returns the sentences with predicted negations in place of any that they had."""
        with_cues = with_only_cues(self._checked(as_sentences(sentences)), self.cue_finder)
        return list(map(self._resolve_one, progress_bar("sentences", with_cues)))

    def resolve_batches(self, batches: Iterable[list[Sentence]]) -> Iterator[list[Sentence]]:
        """Lazily resolves each batch."""
        batches = map(self._checked, batches)
        for batch in self.cue_finder.resolve_batches(batches) if self.cue_finder else batches:
            yield [self._resolve_one(sentence.cues_only()) for sentence in batch]

    def _checked(self, sentences: list[Sentence]) -> list[Sentence]:
        check_needs(sentences, self.needs)
        check_tag_set(sentences, self.tags, "upos" in self.crf_needs)
        return sentences

    def _resolve_one(self, sentence: Sentence) -> Sentence:
        if not sentence.negations:
            return sentence
        token_features = prepared(features_of(sentence, self.crf_needs))
        scope, event = (self.crfs[name].label(token_features) for name in MODELS)
        return rebuild(sentence, scope, event, self.stem_is_event)

    def save(self, folder: Path) -> None:
        """Writes the CRFs and the manifest. The cue finder is saved separately."""
        for name, crf in self.crfs.items():
            with files.atomic_write(folder / f"{name}.crfsuite") as stream:
                stream.write(crf.weights)
        digests = {name: hashlib.sha256(crf.weights).hexdigest() for name, crf in self.crfs.items()}
        manifest = {
            "system": SYSTEM,
            "needs": self.needs,
            "settings": {"needs": self.crf_needs, "stem_is_event": self.stem_is_event},
            "tags": self.tags,
            "contents": [*(f"{x}.crfsuite" for x in MODELS), *[CUE_MODEL] * bool(self.cue_finder)],
            "sha256": digests,
        }
        write_manifest(folder, manifest)

    @classmethod
    def load(cls, folder: Path, ensemble: bool = False, precision: str = "auto") -> "Sherlock":
        """Reads a model. CRFsuite would crash on damaged weights, so they are checked first."""
        manifest = read_manifest(folder, "settings", "sha256", "tags")
        try:
            weights = {name: (folder / f"{name}.crfsuite").read_bytes() for name in MODELS}
            for name, content in weights.items():
                if hashlib.sha256(content).hexdigest() != manifest["sha256"][name]:
                    raise ValueError(f"{name}.crfsuite has changed")
            needs, stem_is_event = (manifest["settings"][key] for key in ("needs", "stem_is_event"))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise stored.load_error(folder, error) from error
        finds_cues = "cues" not in needs
        cue_finder = load_system(folder / CUE_MODEL, ensemble, precision) if finds_cues else None
        crfs = {name: Crf(content) for name, content in weights.items()}
        return cls(crfs, tuple(needs), stem_is_event, tuple(manifest["tags"]), cue_finder)
