"""Registers negjax's corpora with tensorflow-datasets (TFDS) when it is imported.

The datasets are `conan_doyle`, `bioscope`, `sfu`, `norec_neg` and `nubes`. Each has the splits
`train`, `dev` and `test`. An example is one sentence, with these features (text comes back as
bytes):

- `id` and `document`: the names of the sentence and of its document.
- `tokens`: the `form`, `lemma`, `tag` and `upos` of each token.
- `syntax`: the `head`, `dependent` and `label` of each dependency arc. The root is node 0, and
  token `i` is node `i + 1`.
- `pieces`: the tokens, or parts of tokens, that make up the negations. Each has the index of its
  `negation`, its `role` (cue, scope or event), the index of its `token`, its `start` and `end`
  within that token, and its `text`.

Preparing a data source without TensorFlow requires `array_record`, which exists only on Linux.
For that reason negjax itself uses TFDS only to download files, and reads them directly.

Example:
    Inspecting a dataset needs no download:

    >>> import negjax.datasets.tfds
    >>> import tensorflow_datasets as tfds
    >>> builder = tfds.builder("conan_doyle/stanford_paris", data_dir="tfds")
    >>> sorted(builder.info.features.keys())
    ['document', 'id', 'pieces', 'syntax', 'tokens']
    >>> builder.info.features["pieces"]["role"].names
    ['cue', 'scope', 'event']

    Reading it downloads the corpus, unless `NEGJAX_DATA` has the files:

    >>> dev = tfds.data_source("conan_doyle/stanford_paris", split="dev")  # doctest: +SKIP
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
from negjax.errors import NegjaxError

__all__ = ["Bioscope", "ConanDoyle", "NorecNeg", "Nubes", "Sfu"]
_PREFIX = "conan_doyle/"


class _Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[misc,call-arg]
    """Builds the corpus whose name in the catalogue is the builder's TFDS name."""

    VERSION = tfds.core.Version("1.0.0")
    url_infos = None  # The catalogue has the checksums, so TFDS need not look for a checksum file.

    def __init__(self, *, file_format: str | None = None, **options: Any) -> None:
        super().__init__(file_format=file_format or "array_record", **options)

    def _info(self) -> Any:
        text = tfds.features.Text
        table = tfds.features.Sequence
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
            description=(self.__doc__ or "").partition("\n")[0],  # The docstring's summary line.
            features=tfds.features.FeaturesDict(features),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        if self.info.file_format == tfds.core.FileFormat.PARQUET:
            raise NegjaxError(
                "The Parquet writer of tensorflow-datasets loses examples. Leave out file_format, "
                "and the corpus is stored as array_record."
            )
        config = self.builder_config
        corpus = CATALOGUE[f"{self.name}/{config.name}" if config else self.name]
        sources = corpus.sources(*corpus.splits)
        # TFDS caches the prepared dataset under `VERSION`, so a local file is used only if it is
        # identical to the pinned one.
        paths = {s: path for s in sources if (path := in_data_folder(s.path)) and s.matches(path)}
        missing = [source for source in sources if source not in paths]
        paths |= download(missing, Path(dl_manager.download_dir))
        local = {source.path: path for source, path in paths.items()}
        return {
            split: self._generate_examples(corpus.read(split, local)) for split in corpus.splits
        }

    def _generate_examples(self, sentences: Sequence[Sentence]) -> Iterator[tuple[int, Any]]:
        return enumerate(map(_example, sentences))


class ConanDoyle(_Builder):
    """ConanDoyle-neg, labelled by Morante and Daelemans (2012), in three segmentations.

    The TFDS name is `conan_doyle/CONFIG`, where `CONFIG` is one of:

    - `stanford_paris` (the default): as segmented and parsed by Schuster et al. (2017).
    - `turku`: as segmented and parsed by Kanerva et al. (2018).
    - `original`: as released for `*SEM` 2012, without dependencies.

    Args:
        file_format: The format in which TFDS stores the prepared data. The default is
            `array_record`, which needs no TensorFlow.
        **options: Arguments of `tfds.core.DatasetBuilder`, such as `config` and `data_dir`.
    """

    BUILDER_CONFIGS: ClassVar = [
        tfds.core.BuilderConfig(name=name.removeprefix(_PREFIX), description=corpus.description)
        for name, corpus in CATALOGUE.items()
        if name.startswith(_PREFIX)
    ]


class Bioscope(_Builder):
    """BioScope, labelled by Szarvas, Vincze, Farkas and Csirik (2008). For research only.

    The TFDS name is `bioscope`. It has the biomedical abstracts and full papers. The corpus comes
    without splits, so negjax assigns 80% of the documents to `train`, 10% to `dev` and 10% to
    `test`.

    Args:
        file_format: The format in which TFDS stores the prepared data. The default is
            `array_record`, which needs no TensorFlow.
        **options: Arguments of `tfds.core.DatasetBuilder`, such as `data_dir`.
    """


class NorecNeg(_Builder):
    """NoReC_neg, labelled by Mæhlum, Barnes, Kurtz, Øvrelid and Velldal (2021). CC BY-NC 4.0.

    The TFDS name is `norec_neg`. It has Norwegian reviews, in the corpus's published splits.

    Args:
        file_format: The format in which TFDS stores the prepared data. The default is
            `array_record`, which needs no TensorFlow.
        **options: Arguments of `tfds.core.DatasetBuilder`, such as `data_dir`.
    """


class Sfu(_Builder):
    """The SFU Review Corpus, labelled by Konstantinova et al. (2012). GPL 3 or later.

    The TFDS name is `sfu`. It has the reviews of books and hotels, in negjax's own splits.

    Args:
        file_format: The format in which TFDS stores the prepared data. The default is
            `array_record`, which needs no TensorFlow.
        **options: Arguments of `tfds.core.DatasetBuilder`, such as `data_dir`.
    """


class Nubes(_Builder):
    """NUBes, labelled by Lima López, Perez, Cuadros and Rigau (2020). CC BY-SA 3.0 ES.

    The TFDS name is `nubes`. It has the first two samples of this Spanish clinical corpus, in
    negjax's own splits.

    Args:
        file_format: The format in which TFDS stores the prepared data. The default is
            `array_record`, which needs no TensorFlow.
        **options: Arguments of `tfds.core.DatasetBuilder`, such as `data_dir`.
    """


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
