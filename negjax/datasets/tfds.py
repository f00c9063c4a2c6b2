"""Registers the catalogue with tensorflow-datasets.

    import negjax.datasets.tfds
    import tensorflow_datasets as tfds

    dev = tfds.data_source("conan_doyle/stanford_paris", split="dev")

negjax itself only downloads through TFDS, and reads the files directly: preparing a data source
without TensorFlow takes `array_record`, which exists on Linux alone.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import tensorflow_datasets as tfds

from negjax.annotation.sentence import ROLES, Sentence
from negjax.datasets.catalogue import CATALOGUE
from negjax.datasets.download import download
from negjax.datasets.local import in_data_folder

__all__ = ["Bioscope", "ConanDoyle", "NorecNeg"]
_PREFIX = "conan_doyle/"


class _Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[misc,call-arg]
    """Builds the corpus that has its name in the catalogue."""

    VERSION = tfds.core.Version("1.0.0")
    url_infos = None  # The catalogue has the pins, so TFDS need not look for a file of its own.

    def __init__(self, *, file_format: str | None = None, **options: Any) -> None:
        super().__init__(file_format=file_format or "array_record", **options)

    def _info(self) -> Any:
        text, table = tfds.features.Text, tfds.features.Sequence
        # A sequence within a sequence would need TensorFlow, so negations are one flat table.
        piece = dict.fromkeys(("negation", "token", "start", "end"), np.int32)
        features = {
            "id": text(),
            "document": text(),
            "tokens": table({name: text() for name in ("form", "lemma", "tag", "upos")}),
            "syntax": table({"head": np.int32, "dependent": np.int32, "label": text()}),
            "pieces": table(
                piece | {"role": tfds.features.ClassLabel(names=ROLES), "text": text()}
            ),
        }
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(features),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        config = self.builder_config
        corpus = CATALOGUE[f"{self.name}/{config.name}" if config else self.name]
        sources = corpus.sources(*corpus.splits)
        # What is prepared is cached under this version, so only the pinned files will do.
        paths = {s: path for s in sources if (path := in_data_folder(s.path)) and s.matches(path)}
        missing = [source for source in sources if source not in paths]
        paths |= download(missing, Path(dl_manager.download_dir))
        return {
            split: self._generate_examples(corpus.read(split, paths)) for split in corpus.splits
        }

    def _generate_examples(self, sentences: Sequence[Sentence]) -> Iterator[tuple[int, Any]]:
        return enumerate(map(_example, sentences))


class ConanDoyle(_Builder):
    """ConanDoyle-neg, labelled by Morante and Daelemans (2012), in three segmentations."""

    BUILDER_CONFIGS: ClassVar = [
        tfds.core.BuilderConfig(name=name.removeprefix(_PREFIX), description=corpus.description)
        for name, corpus in CATALOGUE.items()
        if name.startswith(_PREFIX)
    ]


class Bioscope(_Builder):
    """BioScope, labelled by Szarvas, Vincze, Farkas and Csirik (2008). For research only."""


class NorecNeg(_Builder):
    """NoReC_neg, labelled by Mæhlum, Barnes, Kurtz, Øvrelid and Velldal (2021). CC BY-NC 4.0."""


def _example(sentence: Sentence) -> dict[str, Any]:
    return {
        "id": sentence.id,
        "document": sentence.document or "",
        "tokens": [
            {"form": t.form, "lemma": t.lemma or "", "tag": t.tag or "", "upos": t.upos or ""}
            for t in sentence.tokens
        ],
        "syntax": [arc._asdict() for arc in sentence.syntax or ()],
        "pieces": [
            {"negation": number, "role": role, **piece._asdict()}
            for number, negation in enumerate(sentence.negations or ())
            for role, pieces in negation.parts().items()
            for piece in pieces
        ],
    }
