"""Every setting of a training run, and the only home of defaults.

Each field is also a flag of `train`. The defaults are Table 1 of Kurtz et al. (2020).
"""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from negjax.checked import Checked, choice, count, fraction, items, portion, positive, setting, some
from negjax.errors import SettingsError

_ADDRESS = re.compile(r"[^\s/]+:[1-9]\d{0,4}")


@dataclass(frozen=True, kw_only=True)
class DataSettings(Checked):
    """Data."""

    dataset: str = setting(
        "conan_doyle/stanford_paris",
        "A corpus by name: conan_doyle/stanford_paris, conan_doyle/turku, conan_doyle/original, "
        "bioscope, norec_neg or sample.",
    )
    train_file: str = setting("", "Your own training sentences, in place of --dataset.")
    dev_file: str = setting("", "Your own development sentences; needed with --train_file.")
    test_file: str = setting("", "Your own test sentences, if any.")
    score_test: bool = setting(True, "Score the test set at the end. Turn this off while tuning.")
    vectors: str = setting(
        "auto",
        "Frozen word vectors: a file (text, gzip or zip), glove, none, or auto, which is none for "
        "the sample and norec_neg, and glove otherwise.",
    )
    max_vectors: int = count(
        100_000, "Keep the first so many vectors, and those of training words.", least=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.train_file and not self.dev_file:
            raise SettingsError("--train_file needs --dev_file, on which the epoch is chosen.")
        if (self.dev_file or self.test_file) and not self.train_file:
            raise SettingsError(
                "--dev_file and --test_file need --train_file. To test a trained model on a "
                "file, use predict and evaluate."
            )


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Checked):
    """Network."""

    forms: bool = setting(True, "Embed the lower-cased word.")
    lemmas: bool = setting(True, "Embed the lemma.")
    tags: bool = setting(True, "Embed the part-of-speech tag (XPOS).")
    merge_numbers: bool = setting(False, "Give all numbers one word and one lemma embedding.")
    characters: bool = setting(True, "Run an LSTM over each word's characters.")
    char_convolution: bool = setting(
        False, "Put a convolution of width 3 before the character LSTM."
    )
    syntax: bool = setting(False, "Give the graph layer the dependency syntax (HEAD).")
    semantics: bool = setting(False, "Give the graph layer the semantic graph (DEPS).")
    learn_syntax: bool = setting(
        False,
        "Learn to parse the syntax too, and give the graph layer that prediction. Only the "
        "training sentences then need trees.",
    )
    syntax_weight: float = positive(1.0, "The weight of the syntax's loss, with --learn_syntax.")
    gold_cues: bool = setting(False, "Take cues from the input; find only scopes and events.")

    encoder: str = setting(
        "", "A pretrained BERT or RoBERTa: its name on the Hugging Face hub, or its folder."
    )
    finetune: bool = setting(True, "Train the encoder's layers too, rather than freeze them.")
    graph_layer: str = setting(
        "gcn",
        "The layer that reads syntax, semantics or given cues: gcn (graph convolution), sumoh (sum "
        "of heads), scatt (scaled attention), or a name given to negjax.nn.register_graph_layer.",
    )
    attention_scale: str = choice(
        "Whether scatt multiplies or divides by sqrt(d)", "sharp", "paper"
    )
    scorer: str = choice("One softmax, or arcs and labels apart", "joint", "factorised")
    diagonal: bool = setting(False, "Give each label a diagonal matrix, not a full one.")
    scorer_bias: bool = setting(
        True, "Give each label's score linear terms and a bias, besides its bilinear term."
    )
    cue_threshold: float = fraction(0.5, "The probability above which a word is taken for a cue.")
    interpolation: float = fraction(0.025, "The label loss's share, in the factorised scorer.")

    embedding_size: int = count(100, "Size of each word, lemma, tag and spelling embedding.")
    char_embedding_size: int = count(80, "Size of a character's embedding.")
    char_lstm_size: int = count(100, "State size of the character LSTM.")
    lstm_layers: int = count(3, "Layers of the BiLSTM; an --encoder can do without.", least=0)
    lstm_size: int = count(200, "State size of the BiLSTM, in each direction.")
    gcn_levels: int = count(2, "Levels of the GCN.")
    gcn_size: int = count(100, "Hidden size of the GCN.")
    scorer_size: int = count(200, "Size of the head and dependent layers.")

    embedding_dropout: float = fraction(0.2, "Share of word, lemma and tag types hidden a step.")
    char_type_dropout: float = fraction(
        0.0, "Share of word types whose character vector is hidden in a step."
    )
    dropped_vector: bool = setting(
        False,
        "Learn a separate vector for hidden types. Otherwise they get the unknown word's "
        "embedding, and a character vector of zeros.",
    )
    recurrent_dropout_mask: str = choice(
        "What recurrent dropout drops from the hidden-to-hidden matrix", "weights", "units"
    )
    encoder_dropout: float = fraction(0.1, "Dropout in the encoder.")
    char_input_dropout: float = fraction(0.3, "Dropout on the character LSTM's input.")
    char_recurrent_dropout: float = fraction(0.3, "DropConnect in the character LSTM.")
    char_output_dropout: float = fraction(0.3, "Dropout on the character LSTM's last state.")
    lstm_input_dropout: float = fraction(0.4, "Dropout on each BiLSTM layer's input.")
    lstm_recurrent_dropout: float = fraction(0.2, "DropConnect in the BiLSTM.")
    arc_layer_dropout: float = fraction(0.2, "Dropout before the factorised arc layers.")
    arc_scorer_dropout: float = fraction(0.2, "Dropout before the factorised arc scorer.")
    label_layer_dropout: float = fraction(0.3, "Dropout on the states that labels are read from.")
    label_scorer_dropout: float = fraction(0.3, "Dropout before the label scorer.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.lstm_layers or self.encoder):
            raise SettingsError("--lstm_layers is 0, which needs an --encoder to read the context.")
        if self.syntax and self.learn_syntax:
            raise SettingsError(
                "--learn_syntax predicts the trees that --syntax would read. Add --nosyntax."
            )

    @property
    def needs(self) -> tuple[str, ...]:
        """What input sentences must have besides their words."""
        uses = {
            "lemmas": self.lemmas,
            "tags": self.tags,
            "syntax": self.syntax,
            "semantics": self.semantics,
            "cues": self.gold_cues,
        }
        return tuple(name for name, used in uses.items() if used)


@dataclass(frozen=True, kw_only=True)
class TrainingSettings(Checked):
    """Training."""

    init_from: str = setting(
        "",
        "Go on from a trained parser: bundled, or its folder. It brings its network, and gentler "
        "defaults for training.",
    )
    epochs: int = count(200, "Passes over the training sentences.")
    seed: int = count(1, "The first random seed.", least=0)
    num_seeds: int = count(1, "How many consecutive seeds to train, as one program.")
    batch_size: int = count(50, "Sentences in a seed's step, counting those that are left out.")
    num_buckets: int = count(14, "Most batch shapes: more pad less, but each one is compiled.")
    unnegated_share: float = portion(
        1.0, "The share of sentences without a negation that each epoch draws."
    )
    min_count: int = count(1, "A word or hint met fewer times gets no weights of its own.")
    word_min_count: int = count(
        1, "Like --min_count, but for words and lemmas alone, and not for tags or characters."
    )
    learning_rate: float = positive(1e-3, "Adam's learning rate.")
    encoder_learning_rate: float = positive(7e-5, "The rate of the encoder's top layer.")
    layer_decay: float = portion(1.0, "Each lower layer's rate, as a share of the one above.")
    schedule: str = choice(
        "Hold the rate, or raise it briefly and let it fall", "constant", "linear"
    )
    averaging: float = fraction(
        0.0, "Score and keep the weights' average over about this share of the steps so far."
    )
    adam_beta1: float = fraction(0.0, "Adam's decay of the mean gradient.")
    adam_beta2: float = fraction(0.95, "Adam's decay of the squared gradient.")
    gradient_clip: float = positive(5.0, "Largest norm of the gradient.")
    l2: float = fraction(3e-9, "L2 regularisation.")
    score_every: int = count(1, "Score development data every so many epochs, and first and last.")
    select_by: str = choice("The development score that chooses each seed's epoch", "arcs", "fn")
    precision: str = choice("How accelerators multiply matrices", "native", "float32", "bfloat16")

    @property
    def seeds(self) -> range:
        """The seeds to train."""
        return range(self.seed, self.seed + self.num_seeds)


@dataclass(frozen=True, kw_only=True)
class TwoPassSettings(Checked):
    """The two-pass parser. Pass one has these, always embeds words, and never reads a graph."""

    cue_encoder: str = setting("", "Pass one's --encoder. A small one keeps it cheap.")
    cue_lstm_size: int = count(64, "Pass one's --lstm_size. It has one layer.")
    cue_epochs: int = count(10, "Pass one's --epochs.")
    cue_learning_rate: float = positive(3e-3, "Pass one's --learning_rate.")
    cue_encoder_learning_rate: float = positive(1e-4, "Pass one's --encoder_learning_rate.")
    reuse: str = setting("", "A finished two-pass run, whose passes are copied and not trained.")


def _penalties(text: str) -> list[tuple[float, float]]:
    """The distinct pairs of `L1:L2,L1:L2`, or none if it is anything else."""
    try:
        pairs = [(float(l1), float(l2)) for l1, l2 in (x.split(":") for x in text.split(","))]
    except ValueError:
        return []
    return list(dict.fromkeys(pairs)) if all(0 <= x < math.inf for p in pairs for x in p) else []


@dataclass(frozen=True, kw_only=True)
class SherlockSettings(Checked):
    """The settings that only SHERLOCK has."""

    regularisation: str = setting(
        "0.02:0.02,0.1:0.1",
        "The L1:L2 penalties to try for each CRF; development FN chooses.",
        "pairs of numbers from 0 up, as in 0.02:0.02,0:0.1",
        lambda text: bool(_penalties(text)),
    )
    crf_iterations: int = count(100, "Most iterations of L-BFGS.")
    cue_checkpoint: str = setting("", "A trained parser that finds cues, in place of --gold_cues.")

    @property
    def penalties(self) -> list[tuple[float, float]]:
        """The pairs in `regularisation`."""
        return _penalties(self.regularisation)


@dataclass(frozen=True, kw_only=True)
class HostSettings(Checked):
    """The processes that share a job."""

    num_hosts: int = count(1, "How many processes share the work.")
    host: int = count(0, "Which of them this is, from 0.", least=0)
    coordinator: str = setting(
        "",
        "An ADDRESS:PORT of host 0, where the hosts meet.",
        "ADDRESS:PORT",
        lambda text: not text or bool(_ADDRESS.fullmatch(text)),
    )
    coordinator_bind_address: str = setting(
        "",
        "The ADDRESS:PORT that host 0 listens on, if it is not --coordinator, as behind NAT or in "
        "a container.",
        "ADDRESS:PORT",
        lambda text: not text or bool(_ADDRESS.fullmatch(text)),
    )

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
        "How many devices to use on each host; 0 for all. A CPU is split into so many, or by "
        "default into two where that is quicker.",
        least=0,
    )
    split: str = choice(
        "What is divided among the devices; auto divides the seeds as far as they go evenly, and "
        "then each batch",
        *("auto", "batch", "seeds"),
    )
    deterministic: bool = setting(
        False, "Make a GPU give the same result on every run, at a cost in speed."
    )
    stream_corpus: bool = setting(
        False, "Keep the corpus on the host and send each batch, if it does not fit on the device."
    )
    save_seconds: int = count(30, "The least time between checkpoints.", least=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.num_hosts > 1 and not self.coordinator:
            raise SettingsError("Training on several hosts needs a --coordinator.")


@dataclass(frozen=True, kw_only=True)
class SweepSettings(Checked):
    """The axes of a sweep, each a list with commas."""

    datasets: str = setting(DataSettings.dataset, "The values of --dataset, with commas between.")
    cues: str = some("Where the cues come from.", "gold", "predicted")
    trees: str = some("Whether the graph layer gets the syntax.", "no_syntax", "syntax")
    layers: str = some("The values of --graph_layer.", "sumoh", "scatt", "gcn")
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
