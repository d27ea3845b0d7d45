"""The model's tuned constants, each with the data that chose it.

Figures are on dev sets, as the mean of three seeds. "Chosen on dev" means that the value was picked on the
dev sets of the benchmarks, and that no figures for it were kept. "By design" means that no search chose it.
Limits and buffer sizes stay where they are used. What differs between targets is in `Scheme.tuning`.
"""

from typing import Any

# ---- Training the metric

# A small corpus is repeated until `Tuning.min_passed` tokens have passed, for at most MAX_EPOCHS. A few
# sentences get more, until TINY_CORPUS_PASSED tokens have passed, or the metric would take too few steps.
# Chosen on dev.
MAX_EPOCHS = 30
TINY_CORPUS_PASSED = 20_000
TINY_CORPUS_MAX_EPOCHS = 200

# The vectors' least width with more than MANY_LABELS labels, or with a large network. Chosen on dev.
MANY_LABELS = 100
WIDE_VECTORS = 32

# Pretrained features suit a network that learns slowly and relies less on spelling. These apply in full
# from PRETRAINED_WIDTH dense inputs up, and in proportion below that. Chosen on dev.
PRETRAINED_HYPERPARAMETERS = {"layer_rate": 0.001, "layer_dropout": 0.15, "feature_dropout": 0.6}
PRETRAINED_EPOCHS = 14
PRETRAINED_WIDTH = 64

# ---- Few spans

# The few-shot weight is 1 up to FEW_SPANS spans a type, and 0 from ENOUGH_SPANS. Chosen on dev.
FEW_SPANS = 20
ENOUGH_SPANS = 200

# A few sentences show little of what lies outside spans, so opening a span costs this times the few-shot
# weight. Chosen on dev.
OPENING_PENALTY = 0.3

# Above this few-shot weight, which is about 35 spans a type, contextual features get this network, and it
# learns span types alone. Chosen on five-shot samples of WNUT-17's training set.
FEW_SHOT_THRESHOLD = 0.75
FEW_SHOT_HYPERPARAMETERS: dict[str, Any] = {
    "hidden": 256,
    "dilations": (),
    "neighbour_weight": 0,
    "swapping": 0,
    "dense_dropout": 0.5,
    "hidden_dropout": 0.3,
    "feature_dropout": 0.6,
}

# ---- Refitting

# A refit is due once this fraction of the tokens has come or gone. By design: all refits together then
# cost about eleven times the last one.
REFIT_GROWTH = 0.1
MODEL_LABELLED_WEIGHT = 0.1  # What a model-labelled token counts for in that. By design.
MIN_LABEL_CHANGE = 20  # A label that doubles or halves makes one due, from this many tokens. By design.

# A refit continues the metric until the training set is this many times that of its main training. Chosen
# on dev: on small corpora this was as accurate as a new start, and broke half as many right labels.
MAX_CONTINUED_GROWTH = 1.5

# ---- The parser's drafts

# The candidates for the drafts' total prior weight, which held-out trees choose among. A lower one must
# attach DRAFT_MIN_GAIN more of the words. Chosen on dev.
DRAFT_TOTAL_WEIGHTS = (0.65, 0.3, 0.1)
DRAFT_MIN_GAIN = 0.01
DRAFT_SPLIT = (0.55, 0.45)  # How the left-to-right and the right-to-left draft share the total.

# The weights of the columns of `attachment_features` before calibration, as a typical treebank gives them.
ATTACHMENT_PRIOR = (-1.0, 1.0, 1.0, 1.0, 1.0, 0.3)

# ---- Raw text

# Self-training adds raw text until the training set has this many tokens. Chosen on dev.
SELF_TRAINING_SIZE = 150_000
TEACHER_SAMPLE_SIZE = 300_000  # The tokens that a teacher labels. Chosen on dev.
ENSEMBLE_SIZE = 3  # The models that vote on the labels of raw text. Chosen on dev.
MIN_VOTE_CONFIDENCE = 0.8  # A model abstains on a word with less. Chosen on dev.

# Raw text is used if it shares MIN_LIKENESS of the labelled text's common words. A word is common from
# COMMON_WORD_COUNT occurrences, and shared from MIN_FREQUENCY_RATIO of its frequency. By design, to tell
# another language from another genre.
MIN_LIKENESS = 0.3
COMMON_WORD_COUNT = 5
MIN_FREQUENCY_RATIO = 0.1

# A teacher has the user's labels if it has those of this fraction of their annotation. By design.
MIN_TEACHER_COVERAGE = 0.95
