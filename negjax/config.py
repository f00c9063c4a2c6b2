"""Every setting of a training run, with its default, its range and its help text.

Each component has a class, and each of its fields is a flag. A row of `systems.py` lists a system's
components, and any defaults of its own. The default sizes, dropout rates and optimiser settings
here are those of Table 1 in Kurtz et al. (2020).
"""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from negjax.checked import (
    Checked,
    adjustable,
    choice,
    count,
    dropout,
    fraction,
    items,
    portion,
    positive,
    setting,
    some,
    traced,
)
from negjax.errors import SettingsError

PRECISIONS = ("auto", "bfloat16", "float32", "native")
_ADDRESS = re.compile(r"[^\s/]+:[1-9]\d{0,4}")


_BRAT_CUE_TYPES = {
    "negation": "Cue,Negation,NegSynMarker,NegLexMarker,NegMorMarker",
    "speculation": "Cue,Speculation,UncertSynMarker,UncertLexMarker",
}


@dataclass(frozen=True, kw_only=True)
class LanguageSettings(Checked):
    """The language of the data."""

    language: str = setting(
        "en",
        "The language of the data, as a spaCy code. A model stores it, and splits raw text by it. "
        "By default it is that of --dataset, --init_from or --parser.",
        "a code such as en or es",
        lambda code: bool(re.fullmatch("[a-z]{2,3}", code)),
    )


@dataclass(frozen=True, kw_only=True)
class ReadingSettings(LanguageSettings):
    """Which annotation is read from a corpus, and what a BRAT corpus calls it."""

    speculation: bool = setting(
        False,
        "Read the cues and scopes of speculation in place of negation. BioScope, SFU, NUBes, BRAT "
        "and BIO can have both.",
    )
    brat_cue_types: str = setting(
        "",
        "The types of BRAT spans that are cues, with commas between. By default, they are "
        f"{_BRAT_CUE_TYPES['negation']}, or with --speculation {_BRAT_CUE_TYPES['speculation']}.",
    )
    brat_scope_relations: str = setting(
        "HasScope,Scope,DiscScope", "The BRAT relations that link a cue to a part of its scope."
    )
    brat_event_relations: str = setting(
        "HasEvent,Event", "The BRAT relations that link a cue to its negated event."
    )
    brat_cue_relations: str = setting(
        "DiscMarker", "The BRAT relations that join the parts of one cue."
    )
    brat_tokenised: bool = setting(
        False,
        "A BRAT corpus has a sentence on each line, and spaces between its words. Otherwise its "
        "text is split like raw text, unless its tools.conf says that it is tokenised.",
    )

    @classmethod
    def of(cls, **flags: Any) -> "ReadingSettings":
        """Builds the settings from a caller's keyword arguments, which may be misspelt."""
        if unknown := flags.keys() - {field.name for field in fields(cls)}:
            raise SettingsError(f"There is no setting {min(unknown)!r}. See negjax convert --help.")
        return cls(**flags)

    def reading(self) -> dict[str, Any]:
        """These settings as keyword arguments for `negjax.read`."""
        return {field.name: getattr(self, field.name) for field in fields(ReadingSettings)}

    @property
    def phenomenon(self) -> str:
        """What is read: `negation` or `speculation`."""
        return "speculation" if self.speculation else "negation"

    def brat_names(self, kind: str) -> set[str]:
        """The names that one of the `brat_` settings lists, such as those of `cue_types`."""
        default = _BRAT_CUE_TYPES[self.phenomenon] if kind == "cue_types" else ""
        return set(items(getattr(self, f"brat_{kind}") or default))


@dataclass(frozen=True, kw_only=True)
class FileSettings(Checked):
    """The user's own data, and how any data is divided."""

    train_file: str = setting(
        "",
        "Your own training sentences, in place of --dataset: a file, a folder of BRAT or SFU "
        "files, or several of these with commas between.",
    )
    dev_file: str = setting(
        "", "Your own development sentences. By default, a tenth of --train_file is set aside."
    )
    test_file: str = setting("", "Your own test sentences, if any.")
    score_test: bool = setting(True, "Score the test set at the end. Turn this off while tuning.")
    allow_overlap: bool = setting(
        False,
        "Train even if the splits share many sentences, as templated reports may. The scores then "
        "flatter the model.",
    )
    folds: int = setting(
        0,
        "Cross-validate: split the training documents into so many folds, train once without each, "
        "and pool the scores on the folds. The test set is not read.",
        "0, or from 2 to 1000",
        lambda folds: folds == 0 or 2 <= folds <= 1000,
    )
    fold: int = count(
        0, "With --folds, hold out only this fold, counting from 1. By default, each.", minimum=0
    )


@dataclass(frozen=True, kw_only=True)
class CorpusSettings(ReadingSettings):
    """The corpus, and where its annotation comes from."""

    dataset: str = setting(
        "conan_doyle/stanford_paris",
        "The corpus to train on: conan_doyle/stanford_paris, conan_doyle/turku, "
        "conan_doyle/original, bioscope, sfu, norec_neg, nubes or sample. Join several with +, as "
        "in bioscope+sfu, to train on them together.",
    )
    spacy: str = setting(
        "",
        "A spaCy pipeline, such as en_core_web_sm, whose lemmas, tags and trees replace those of "
        "the data. The model runs it on its input too, and so can read raw text.",
    )

    @property
    def datasets(self) -> list[str]:
        """The corpora that `dataset` names."""
        return items(self.dataset.replace("+", ","))


@dataclass(frozen=True, kw_only=True)
class VectorSettings(Checked):
    """The frozen word vectors."""

    vectors: str = setting(
        "auto",
        "Frozen word vectors: glove[@REVISION], none, or a file (text, gzip or zip). The default, "
        "auto, means none for the sample and for data that is not English, and glove otherwise.",
    )
    max_vectors: int = count(
        100_000,
        "How many vectors to keep from the top of the file. Those of training words are kept as "
        "well.",
        minimum=0,
    )


@dataclass(frozen=True, kw_only=True)
class DataSettings(VectorSettings, FileSettings, CorpusSettings):
    """All the settings of the data."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fold > self.folds:
            raise SettingsError(f"--fold is {self.fold}, which needs at least so many --folds.")
        if self.folds and self.test_file:
            raise SettingsError(
                "--folds tests on the held-out folds, and would not read --test_file. Give one."
            )
        if (self.dev_file or self.test_file) and not self.train_file:
            raise SettingsError(
                "--dev_file and --test_file need --train_file. To test a trained model on a "
                "file, use predict and evaluate."
            )


@dataclass(frozen=True, kw_only=True)
class InputSettings(Checked):
    """The annotation that a system reads besides the words."""

    lemmas: bool = setting(True, "Embed the lemma.")
    tags: bool = setting(True, "Embed the part-of-speech tag (XPOS).")
    upos: bool = setting(False, "Take the tags from the UPOS column, in place of XPOS.")
    syntax: bool = setting(
        False, "Give the graph layer the dependency tree (CoNLL-U's HEAD column)."
    )
    semantics: bool = setting(
        False, "Give the graph layer the semantic graph (CoNLL-U's DEPS column)."
    )
    gold_cues: bool = setting(
        False, "Take the cues from the input, and predict only scopes and events."
    )


@dataclass(frozen=True, kw_only=True)
class TrunkSettings(Checked):
    """The embeddings and the BiLSTM, with which every network begins."""

    forms: bool = setting(True, "Embed the lower-cased word.")
    merge_numbers: bool = setting(False, "Treat all numbers as one word and one lemma.")
    characters: bool = setting(True, "Run an LSTM over each word's characters.")
    char_convolution: bool = setting(
        False, "Put a convolution of width 3 before the character LSTM."
    )
    embedding_size: int = count(100, "Size of the word, lemma, tag and character-based embeddings.")
    char_embedding_size: int = count(80, "Size of a character's embedding.")
    char_lstm_size: int = count(100, "State size of the character LSTM.")
    lstm_layers: int = count(
        3, "Number of BiLSTM layers. With an --encoder, it may be 0.", minimum=0
    )
    lstm_size: int = count(200, "State size of the BiLSTM, in each direction.")
    embedding_dropout: float = dropout(
        0.2,
        "Word dropout: the share of word, lemma and tag types whose embedding is dropped in a "
        "step.",
    )
    char_type_dropout: float = dropout(
        0.0, "The share of word types whose character-based embedding is dropped in a step."
    )
    dropped_vector: bool = setting(
        False,
        "Learn a separate vector for dropped types. Otherwise they get the unknown word's "
        "embedding, and a character-based embedding of zeros.",
    )
    recurrent_dropout_mask: str = adjustable(
        choice(
            "Whether recurrent dropout drops single weights of the hidden-to-hidden matrix, or "
            "whole hidden units",
            "weights",
            "units",
        )
    )
    char_input_dropout: float = dropout(0.3, "Dropout on the character LSTM's input.")
    char_recurrent_dropout: float = dropout(0.3, "Recurrent dropout in the character LSTM.")
    char_output_dropout: float = dropout(0.3, "Dropout on the character LSTM's last state.")
    lstm_input_dropout: float = dropout(0.4, "Dropout on each BiLSTM layer's input.")
    lstm_recurrent_dropout: float = dropout(0.2, "Recurrent dropout in the BiLSTM.")
    label_layer_dropout: float = dropout(
        0.3, "Dropout on the states that the label scorer or the CRF reads."
    )


@dataclass(frozen=True, kw_only=True)
class EncoderSettings(Checked):
    """A pretrained encoder."""

    encoder: str = setting(
        "",
        "A pretrained BERT or RoBERTa: its NAME[@REVISION] on the Hugging Face hub, or its folder.",
    )
    finetune: bool = adjustable(
        setting(True, "Fine-tune the pretrained encoder. Otherwise its layers are frozen.")
    )
    frozen_layers: int = count(
        0,
        "How many of the pretrained encoder's lowest layers are frozen. A frozen layer takes a "
        "third of the arithmetic of a fine-tuned one.",
        minimum=0,
    )
    encoder_dropout: float = dropout(0.1, "Dropout in the pretrained encoder.")


@dataclass(frozen=True, kw_only=True)
class GraphLayerSettings(Checked):
    """The layer that reads a graph over the words."""

    graph_layer: str = setting(
        "gcn",
        "The layer that reads syntax, semantics or given cues: gcn (graph convolution), sumoh (sum "
        "of heads), scatt (scaled attention), or a name given to negjax.nn.register_graph_layer.",
    )
    attention_scale: str = choice(
        "Whether scatt multiplies the adjacency matrix by a square root of the state size, as "
        "the authors' code does, or divides it, as the paper prints",
        "sharp",
        "paper",
    )
    gcn_levels: int = count(2, "Number of levels of the GCN.")
    gcn_size: int = count(100, "Hidden size of the GCN.")


@dataclass(frozen=True, kw_only=True)
class ScorerSettings(Checked):
    """The graph parser's biaffine scorers."""

    scorer: str = choice(
        "The kind of biaffine scorer: one softmax decides both that there is an arc and its "
        "label, or two scorers decide these separately, or a CRF decides all the arcs of a cue "
        "together",
        *("joint", "factorised", "crf"),
    )
    diagonal: bool = setting(
        False, "Give each label a diagonal matrix in the biaffine scorer, and not a full one."
    )
    scorer_bias: bool = setting(
        True, "Give each label's score linear terms and a bias, besides its bilinear term."
    )
    interpolation: float = traced(
        fraction(
            0.025,
            "The weight of the label loss in the factorised scorer. The arc loss gets the rest.",
        )
    )
    scorer_size: int = count(
        200, "Size of the head and dependent vectors that the biaffine scorer reads."
    )
    learn_syntax: bool = setting(
        False,
        "Learn to parse the syntax too, and give the graph layer that prediction. Only the "
        "training sentences then need trees.",
    )
    syntax_weight: float = adjustable(
        traced(positive(1.0, "The weight of the syntactic parser's loss, with --learn_syntax."))
    )
    arc_layer_dropout: float = dropout(
        0.2,
        "Dropout before the head and dependent layers of the factorised arc scorer, and of the "
        "--learn_syntax parser.",
    )
    arc_scorer_dropout: float = dropout(
        0.2,
        "Dropout on the head and dependent vectors of the factorised arc scorer, and of the "
        "--learn_syntax parser.",
    )
    label_scorer_dropout: float = dropout(
        0.3, "Dropout on the head and dependent vectors of the label scorer."
    )


@dataclass(frozen=True, kw_only=True)
class CueSettings(Checked):
    """Which words may become cues."""

    cue_threshold: float = adjustable(
        fraction(
            0.5,
            "The probability above which a word is taken for a cue. In the two-pass parser, only a "
            "value over 0.5 has an effect.",
        )
    )
    cue_lexicon: bool = setting(
        False,
        "Predict only cues that are affixes, or whose first word began a cue in training.",
    )


@dataclass(frozen=True, kw_only=True)
class ScopeSettings(Checked):
    """The two-pass parser's model for scopes."""

    distance_to_cue: bool = setting(
        False, "Embed how far each word is before or after the cue, in the model for scopes."
    )


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(
    ScopeSettings,
    CueSettings,
    ScorerSettings,
    GraphLayerSettings,
    EncoderSettings,
    TrunkSettings,
    InputSettings,
):
    """All the settings of a network, which a model stores."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.lstm_layers or self.encoder):
            raise SettingsError("--lstm_layers is 0, which needs an --encoder to read the context.")
        if self.upos and not self.tags:
            raise SettingsError("--upos chooses the tags that --notags leaves out. Give one.")
        if self.syntax and self.learn_syntax:
            raise SettingsError(
                "--learn_syntax predicts the trees that --syntax would read. Add --nosyntax."
            )

    def reads_graph(self, system: str) -> bool:
        """Whether this system's graph layer has any input. Only the graph parser gives it cues."""
        has_cue_graph = self.gold_cues and system == "graph_parser"
        return self.syntax or self.semantics or self.learn_syntax or has_cue_graph

    @property
    def needs(self) -> tuple[str, ...]:
        """What input sentences must have besides their words."""
        uses = {
            "lemmas": self.lemmas,
            "tags": self.tags and not self.upos,
            "upos": self.upos,
            "syntax": self.syntax,
            "semantics": self.semantics,
            "cues": self.gold_cues,
        }
        return tuple(name for name, used in uses.items() if used)


@dataclass(frozen=True, kw_only=True)
class SamplingSettings(Checked):
    """Which sentences an epoch of a negation parser takes."""

    unnegated_share: float = portion(
        1.0, "The share of the sentences without a negation that each epoch samples."
    )


@dataclass(frozen=True, kw_only=True)
class OptimiserSettings(Checked):
    """The initial weights, the epochs, the batches and the optimiser."""

    init_from: str = setting(
        "",
        "Warm-start from a trained parser: bundled, or its folder. The run takes that parser's "
        "network settings, and by default trains briefly at a low learning rate.",
    )
    replay: int = count(
        0,
        "With --init_from, how many of that model's own training sentences to mix in, so that it "
        "does not forget them. The default is then 1000, or 2000 for statuses. Only the bundled "
        "model, and models that were adapted from it, carry such sentences.",
        minimum=0,
    )
    max_repeats: int = count(
        1,
        "With --replay, your own sentences are repeated up to so many times in an epoch, until "
        "they are a third of it. For statuses, the default is then 10.",
    )
    epochs: int = count(200, "Number of passes over the training sentences.")
    patience: int = count(
        0,
        "Stop early, once no seed's development score has improved for so many epochs. With 0, "
        "all epochs are trained.",
        minimum=0,
    )
    seed: int = count(1, "The first random seed.", minimum=0)
    num_seeds: int = count(
        1, "How many consecutive seeds to train together, in one compiled program."
    )
    seed_list: str = setting(
        "",
        "Exactly these seeds, with commas between, in place of --seed and --num_seeds.",
        "numbers of up to nine digits, with commas between",
        lambda text: not text or all(x.isdecimal() and len(x) < 10 for x in items(text)),
    )
    batch_size: int = count(
        50,
        "Batch size, in sentences. Sentences that --unnegated_share or --gold_cues skips count "
        "towards it, so with gold cues a batch of 50 runs about 12.",
    )
    num_buckets: int = count(
        14,
        "The largest number of length buckets. More buckets mean less padding, but each one is "
        "compiled.",
    )
    min_count: int = count(
        1,
        "How often a word, lemma, tag, character or cue feature must occur in training to enter "
        "the vocabulary.",
    )
    word_min_count: int = count(1, "Like --min_count, but only for words and lemmas.")
    learning_rate: float = traced(positive(1e-3, "Adam's learning rate."))
    encoder_learning_rate: float = traced(
        positive(7e-5, "The learning rate of the pretrained encoder's top layer.")
    )
    layer_decay: float = traced(
        portion(
            1.0,
            "Layer-wise decay: each encoder layer's learning rate is this share of the rate of the "
            "layer above.",
        )
    )
    schedule: str = choice(
        "Learning-rate schedule: constant, or linear warm-up and decay", "constant", "linear"
    )
    averaging: float = fraction(
        0.0,
        "Weight averaging: score and keep the average of the weights over the latest steps. 0.1 "
        "means about the last tenth of the steps so far, and 0 turns it off.",
    )
    adam_beta1: float = fraction(0.0, "Adam's decay rate for the mean of the gradient.")
    adam_beta2: float = fraction(0.95, "Adam's decay rate for the mean of the squared gradient.")
    gradient_clip: float = traced(positive(5.0, "Clip the gradient to this global norm."))
    l2: float = traced(fraction(3e-9, "The L2 penalty on the weights."))
    score_every: int = count(
        1,
        "Score the development set every so many epochs. The first and last epochs are always "
        "scored.",
    )
    select_by: str = choice(
        "The development score that chooses each seed's best epoch: labelled arc F1, or "
        "full-negation F1. With --init_from the default is fn, and the two-pass parser's cue "
        "model always uses cue F1",
        "arcs",
        "fn",
    )
    precision: str = choice(
        "The precision of matrix products, in training and scoring. With bfloat16, sums and "
        "weights stay in float32. With auto, a new run takes bfloat16 if the hardware has "
        "instructions for it and float32 if not, and a run that resumes keeps its own. With "
        "native, JAX's default for the device applies",
        *PRECISIONS,
    )


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(SamplingSettings, OptimiserSettings):
    """All the settings of a neural network's training."""

    def __post_init__(self) -> None:
        """Gives the same seeds the same settings, however they were named."""
        super().__post_init__()
        if self.seed_list:
            seeds = sorted(set(self.seeds))
            has_gaps = seeds[-1] - seeds[0] >= len(seeds)
            object.__setattr__(self, "seed", seeds[0])
            object.__setattr__(self, "num_seeds", len(seeds))
            object.__setattr__(self, "seed_list", ",".join(map(str, seeds)) if has_gaps else "")

    @property
    def seeds(self) -> Sequence[int]:
        """The seeds to train."""
        if self.seed_list:
            return list(map(int, items(self.seed_list)))
        return range(self.seed, self.seed + self.num_seeds)


@dataclass(frozen=True, kw_only=True)
class TwoPassSettings(Checked):
    """The two-pass parser's model for cues, which always embeds words and never reads a graph."""

    cue_encoder: str = setting(
        "",
        "A pretrained encoder for the cue model, given like --encoder. A small one keeps that "
        "model cheap.",
    )
    cue_lstm_size: int = count(64, "State size of the cue model's BiLSTM, which has one layer.")
    cue_epochs: int = count(12, "Number of epochs for the cue model.")
    cue_learning_rate: float = traced(positive(3e-3, "The cue model's learning rate."))
    cue_encoder_learning_rate: float = traced(
        positive(1e-4, "The learning rate of the top layer of the cue model's encoder.")
    )
    cue_checkpoint: str = setting(
        "",
        "A trained two-pass parser, such as bundled, whose cue model is copied in place of "
        "training one. Its settings and training data may differ from this run's.",
    )
    reuse: str = setting(
        "", "A finished two-pass run. The models that it has are copied, and not trained again."
    )


@dataclass(frozen=True, kw_only=True)
class StatusSettings(Checked):
    """The parser that a status model is stored with."""

    parser: str = setting(
        "",
        "The trained parser that finds the new model's negations, and is copied into it. By "
        "default, it is that of --init_from, or else the bundled one.",
    )


def _penalties(text: str) -> list[tuple[float, float]]:
    """Parses `L1:L2,L1:L2` into distinct pairs. The list is empty if the text is invalid."""
    try:
        pairs = [(float(l1), float(l2)) for l1, l2 in (x.split(":") for x in text.split(","))]
    except ValueError:
        return []
    return list(dict.fromkeys(pairs)) if all(0 <= x < math.inf for p in pairs for x in p) else []


@dataclass(frozen=True, kw_only=True)
class SherlockSettings(Checked):
    """SHERLOCK's CRFs and its cues."""

    regularisation: str = setting(
        "0.02:0.02,0.1:0.1",
        "The L1:L2 penalties to try for each CRF. Those with the best development FN are kept.",
        "pairs of numbers from 0 up, as in 0.02:0.02,0:0.1",
        lambda text: bool(_penalties(text)),
    )
    crf_iterations: int = count(100, "The largest number of L-BFGS iterations for each CRF.")
    cue_checkpoint: str = setting(
        "", "A trained parser that finds the cues, in place of --gold_cues."
    )

    @property
    def penalties(self) -> list[tuple[float, float]]:
        """The pairs in `regularisation`."""
        return _penalties(self.regularisation)


@dataclass(frozen=True, kw_only=True)
class HostSettings(Checked):
    """The processes that share a job."""

    num_hosts: int = count(1, "How many processes share the work.")
    host: int = count(0, "The index of this process among the hosts, counting from 0.", minimum=0)
    coordinator: str = setting(
        "",
        "The ADDRESS:PORT of host 0, to which all hosts connect.",
        "ADDRESS:PORT",
        lambda text: not text or bool(_ADDRESS.fullmatch(text)),
    )
    coordinator_bind_address: str = setting(
        "",
        "The ADDRESS:PORT that host 0 listens on, if it is not --coordinator, as behind NAT or in "
        "a container. By default it is JAX_COORDINATOR_BIND_ADDRESS, if that is set.",
        "ADDRESS:PORT",
        lambda text: not text or bool(_ADDRESS.fullmatch(text)),
    )
    join_seconds: int = count(300, "How long a host waits for all the others to start.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.host >= self.num_hosts:
            raise SettingsError(
                f"--host is {self.host}, but must be below --num_hosts, which is {self.num_hosts}."
            )
        if self.coordinator and self.num_hosts == 1:
            raise SettingsError("--coordinator needs a --num_hosts above 1.")
        if self.coordinator_bind_address and not self.coordinator:
            raise SettingsError("--coordinator_bind_address needs a --coordinator.")


@dataclass(frozen=True, kw_only=True)
class HardwareSettings(HostSettings):
    """Where a run trains. These change no result beyond rounding, and may differ on resuming."""

    num_devices: int = count(
        0,
        "How many devices to use on each host, or 0 for all. A CPU is split into this many "
        "devices; by default it is split into two where that is quicker.",
        minimum=0,
    )
    split: str = choice(
        "What is divided among the devices. With auto, ten seeds on four devices form two groups "
        "of five, and each group's two devices share its batches",
        *("auto", "batch", "seeds"),
    )
    deterministic: bool = setting(
        False, "Make a GPU give the same result on every run, at a cost in speed."
    )
    stream_corpus: bool = setting(
        False, "Keep the corpus on the host and send each batch, if it does not fit on the device."
    )
    seeds_per_turn: int = count(
        0,
        "Train the seeds in turns of so many, and then merge them. With 0, all train together "
        "unless the device runs out of memory.",
        minimum=0,
    )
    save_seconds: int = count(
        30, "The shortest time between two checkpoints, in seconds.", minimum=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_hosts > 1 and not self.coordinator:
            raise SettingsError("Training on several hosts needs a --coordinator.")


@dataclass(frozen=True, kw_only=True)
class SweepSettings(Checked):
    """The axes of a sweep, each a list with commas."""

    datasets: str = setting(DataSettings.dataset, "The values of --dataset, with commas between.")
    cues: str = some(
        "Where the cues come from: gold, predicted, or both with a comma between.",
        "gold",
        "predicted",
    )
    trees: str = some(
        "Whether the graph layer gets the syntax: no_syntax, syntax, or both with a comma between.",
        "no_syntax",
        "syntax",
    )
    layers: str = some("The values of --graph_layer, with commas between.", "sumoh", "scatt", "gcn")
    sherlock: bool = setting(False, "Also train SHERLOCK on each dataset.")

    def listed(self, axis: str) -> list[str]:
        """The values along an axis."""
        return items(getattr(self, axis))


def describe(values: Mapping[str, Any]) -> str:
    """Returns some settings as the flags that a user would type, with spaces between."""
    return " ".join(as_flag(name, value) for name, value in values.items())


def as_flag(name: str, value: object) -> str:
    """Returns one setting as a flag."""
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no{name}"
    return f"--{name}={value}"
