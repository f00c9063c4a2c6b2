"""A system and a graph layer that are defined outside the package, and trained by it."""

import json
import pickle
from dataclasses import dataclass

import flax.linen
import jax
import numpy as np
import pytest

import negjax
from negjax import Negation, Piece, nn, systems
from negjax.checked import Checked, count
from negjax.models.manifest import read_manifest, write_manifest
from negjax.neural.layers.graphs import registered_layers
from negjax.runs import training
from tests.helpers import sample

pytestmark = pytest.mark.usefixtures("shared_programs")


@dataclass(frozen=True, kw_only=True)
class LexiconSettings(Checked):
    num_cues: int = count(1, "How many of the commonest cue words to keep.")


@dataclass(frozen=True)
class Lexicon:
    """Takes every listed word for a cue."""

    words: list[str]
    needs = ()

    def resolve(self, sentences):
        return [
            sentence.with_negations(
                Negation((Piece.of(i, form, 0, len(form)),))
                for i, form in enumerate(sentence.forms)
                if form in self.words
            )
            for sentence in sentences
        ]


class Training(training.Training):
    def train(self):
        train = self.data.splits["train"]
        cues = [s.forms[negation.cue[0].token] for s in train for negation in s.negations]
        words = sorted(set(cues), key=cues.count, reverse=True)[: self.settings.options.num_cues]
        write_manifest(self.folder.model_path, {"system": "lexicon", "needs": [], "words": words})


def load(folder, ensemble, precision):
    return Lexicon(read_manifest(folder)["words"])


@pytest.fixture
def lexicon():
    row = systems.SystemSpec(
        name="lexicon",
        load=f"{__name__}:load",
        training=f"{__name__}:Training",
        components=systems.ANNOTATED,
        options=LexiconSettings,
    )
    systems.SYSTEMS.append(row)
    yield {"system": "lexicon", "dataset": "sample"}
    systems.SYSTEMS.remove(row)


def test_a_system_needs_only_its_module_and_a_row_of_the_table(lexicon, tmp_path):
    one = negjax.fit(tmp_path / "1", **lexicon)
    five = negjax.fit(tmp_path / "5", **lexicon, num_cues=5)
    assert 0 < one["summary"]["dev"]["CUE"]["mean"] < five["summary"]["dev"]["CUE"]["mean"]
    assert five["settings"]["num_cues"] == 5 and "epochs" not in five["settings"]
    (negation,) = negjax.load(tmp_path / "1")("It is not here.").negations
    assert [span.text for span in negation.cue] == ["not"]
    assert negjax.compare_systems(tmp_path / "5", tmp_path / "1", samples=100)["CUE"].p < 0.05
    negjax.write_report(tmp_path, tmp_path / "report", samples=100)
    assert "--num_cues=5" in (tmp_path / "report/tables.md").read_text()


def test_a_new_systems_settings_are_checked_like_any_others(lexicon, tmp_path):
    with pytest.raises(negjax.NegjaxError, match="--epochs=3 means nothing to --system=lexicon"):
        negjax.fit(tmp_path, **lexicon, epochs=3)
    with pytest.raises(negjax.NegjaxError, match="--num_cues=2 means nothing to --system=graph"):
        negjax.fit(tmp_path, num_cues=2)
    first = negjax.fit(tmp_path, **lexicon)
    assert negjax.fit(tmp_path, **lexicon) == first
    with pytest.raises(negjax.NegjaxError, match=r"other settings \(--num_cues=1\)"):
        negjax.fit(tmp_path, **lexicon, num_cues=2)


class NarrowDependents(flax.linen.Module):
    """It has parameters, dropout, and a width of its own."""

    @flax.linen.compact
    def __call__(self, arcs, states, mask):
        features = flax.linen.Dense(3, name="narrow")(arcs @ states)
        return flax.linen.Dropout(0.1, deterministic=not self.has_rng("dropout"))(features)


@pytest.fixture(autouse=True)
def _no_registered_layers():
    registered_layers.clear()
    yield
    registered_layers.clear()


def test_a_registered_layer_trains_for_two_seeds_and_loads_only_if_registered(tiny_flags, tmp_path):
    nn.register_graph_layer("narrow", NarrowDependents)
    flags = tiny_flags | {"graph_layer": "narrow", "num_devices": 1, "score_test": False}
    results = negjax.fit(tmp_path, **flags | {"save_seconds": 1000, "characters": False})
    assert results["summary"]["dev"]["CUE"]["mean"] > 0
    lines = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert lines[-1]["loss"] < lines[1]["loss"]
    first, second = (nn.TrainedParser(tmp_path, seed=s).params["graphs"]["narrow"] for s in (1, 2))
    assert first["kernel"].shape == (24, 3) and not np.allclose(first["kernel"], second["kernel"])
    assert first["bias"].any()  # It starts at zero.

    pickled = pickle.dumps(negjax.load(tmp_path))
    registered_layers.clear()
    with pytest.raises(negjax.NegjaxError, match=r"register_graph_layer\('narrow'"):
        negjax.load(tmp_path)
    predicted = pickle.loads(pickled).resolve(sample("dev", 30))
    saved = negjax.read(tmp_path / "dev.starsem")
    assert negjax.score(saved, predicted).measures["FN"] == 100


def test_only_a_module_class_under_a_new_name_can_be_registered():
    with pytest.raises(negjax.NegjaxError, match="'gcn' is built in"):
        nn.register_graph_layer("gcn", NarrowDependents)
    with pytest.raises(negjax.NegjaxError, match="not an instance"):
        nn.register_graph_layer("narrow", NarrowDependents())


def test_a_layer_with_the_wrong_output_shape_is_named(tiny_flags, tmp_path):
    class Pooled(flax.linen.Module):
        def __call__(self, arcs, states, mask):
            return states.mean(axis=1)

    nn.register_graph_layer("pooled", Pooled)
    with pytest.raises(negjax.NegjaxError, match="'pooled' returned the shape"):
        negjax.fit(tmp_path, **tiny_flags | {"graph_layer": "pooled"})
    assert not (tmp_path / "run.json").exists()


def test_a_registered_layer_works_in_the_public_network():
    nn.register_graph_layer("narrow", NarrowDependents)
    parser = nn.GraphParser(graph_layer="narrow", lstm_layers=1, lstm_size=2)
    inputs, arcs = np.ones((1, 3, 4), np.float32), np.ones((1, 3, 3))
    params = jax.eval_shape(parser.init, jax.random.key(0), inputs, arcs=arcs)["params"]
    assert params["labels"]["heads_and_dependents"]["kernel"].shape[0] == 4 + 3

    def draws_random_numbers(**options):
        def apply(params, key):
            return parser.apply(
                {"params": params}, inputs, arcs=arcs, rngs={"dropout": key}, **options
            )

        return "random_bits" in str(jax.make_jaxpr(apply)(params, jax.random.key(0)))

    assert draws_random_numbers() and not draws_random_numbers(deterministic=True)


@pytest.mark.parametrize("flag", ["--graph_layer=scatt", "--frozen_layers=2", "--replay=9"])
def test_a_flag_that_would_have_no_effect_is_refused(cli, tmp_path, flag):
    result = cli("train", flag, "--dataset=sample", f"--output_dir={tmp_path}")
    assert (result.status, f"{flag} would have no effect" in result.err) == (2, True)
