"""A model stores its language, and splits raw text by it."""

import json
import pickle

import pytest
import spacy
from spacy.tokens import DocBin

import negjax
from negjax.runs.warm_start import settings_from
from negjax.spacy_storage import document_of
from negjax.text.document import analysis_of
from tests.helpers import TINY

pytestmark = pytest.mark.usefixtures("shared_programs")
# By the English rules, the full stop of "Dra." would end a sentence.
TEXT = "La Dra. Ruiz no ve edemas. ¿Tiene tos?"
FINDINGS = ["edemas", "lesiones", "soplos", "masas", "nódulos", "fracturas", "quistes", "úlceras"]


def record(text):
    if (cue := text.find(" no ") + 1) == 0:
        return {"text": text, "negations": []}
    return {
        "text": text,
        "negations": [{"cue": [[cue, cue + 2]], "scope": [[cue + 3, len(text) - 1]]}],
    }


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spanish")
    for split, findings in (("train", FINDINGS), ("dev", ["bultos"])):
        texts = [
            f"La Dra. {x} {y} {z}."
            for x in ("Ruiz", "Gil")
            for y in ("ve", "no ve")
            for z in findings
        ]
        (folder / f"{split}.jsonl").write_text("".join(json.dumps(record(x)) + "\n" for x in texts))
    flags = {f"{split}_file": folder / f"{split}.jsonl" for split in ("train", "dev")}
    flags |= {"lemmas": False, "tags": False, "characters": False, "num_devices": 1}
    flags |= {"epochs": 12, "batch_size": 4, "learning_rate": 0.03, "adam_beta1": 0.9}
    negjax.fit(folder / "run", **TINY | flags, language="es")
    return folder / "run"


def test_a_spanish_model_gives_offsets_into_a_raw_spanish_sentence(model):
    (negation,) = negjax.load(model)(TEXT).negations
    assert [TEXT[start:end] for start, end in negation.cue + negation.scope] == ["no", "ve edemas"]


def test_training_data_and_predictions_are_split_alike(cli, model, tmp_path):
    assert negjax.read(model / "dev.starsem")[0].forms == (
        "La",
        "Dra.",
        "Ruiz",
        "ve",
        "bultos",
        ".",
    )
    cli("predict", f"--checkpoint={model}", f"--text={TEXT}", f"--output={tmp_path}/out.conllu")
    assert [sentence.forms for sentence in negjax.read(tmp_path / "out.conllu")] == [
        ("La", "Dra.", "Ruiz", "no", "ve", "edemas", "."),
        ("¿", "Tiene", "tos", "?"),
    ]


def test_a_document_keeps_its_tokenisation_wherever_it_is_stored(model):
    nlp = spacy.blank("es")
    nlp.add_pipe("negjax", config={"checkpoint": str(model)})
    stored = DocBin(docs=[nlp(TEXT)], store_user_data=True).to_bytes()
    (doc,) = DocBin().from_bytes(stored).get_docs(nlp.vocab)
    assert analysis_of(document_of(doc)).segmented.language == "es"
    assert doc[5:6]._.negated
    assert pickle.loads(pickle.dumps(negjax.load(model)(TEXT))).is_negated(19, 25)


def test_the_language_is_by_default_that_of_the_corpus_or_the_initial_model(model):
    assert settings_from({"dataset": "nubes"}).data.language == "es"
    assert settings_from({"init_from": str(model), "train_file": "x"}).data.language == "es"
    assert settings_from({}).data.language == "en"


def test_a_language_that_spacy_lacks_is_refused_before_training(tmp_path):
    with pytest.raises(negjax.NegjaxError, match="cannot tokenise the language 'qq'"):
        negjax.fit(tmp_path, dataset="sample", language="qq")
    assert not (tmp_path / "run.json").exists()
