"""The tuned constants, each with the data that chose it.

Figures are on dev sets, as the mean of three seeds. "Chosen on dev" means that the value was picked on the
dev sets of the benchmarks, and that no figures for it were kept. "By design" means that no search chose it.
Limits and buffer sizes stay where they are used. What differs between targets is in `targets.tuning`.
"""

from typing import Any

# ---- Training the metric

# A small corpus is repeated until `Tuning.min_passed` tokens have passed, for at most MAX_EPOCHS. A few
# sentences get more, until TINY_CORPUS_PASSED tokens have passed, or the metric would take too few steps.
# Chosen on dev.
MAX_EPOCHS = 30
TINY_CORPUS_PASSED = 20_000
TINY_CORPUS_MAX_EPOCHS = 200

# The vectors' least width with more than MANY_LABELS labels, or with a large network. Against 16, a width of
# 32 gains 0.1 to 0.4 in morphology at 240 labels (EWT, French Sequoia), 0.9 at 370 (Russian GSD) and 0.5 at
# 980 (Turkish IMST). It gains 0.15 at 80 labels (MEDDOCAN) and no more at 50 (EWT XPOS), so the step is
# small. It is a step because vectors are padded to a multiple of 16: a width in between would be as slow as
# 32.
MANY_LABELS = 64
WIDE_VECTORS = 32

# Pretrained features suit a network that learns slowly and relies less on spelling. These apply in full
# from PRETRAINED_WIDTH dense inputs up, and in proportion below that. Chosen on dev.
PRETRAINED_HYPERPARAMETERS = {
    "layer_rate": 0.001,
    "boost": 1.0,
    "layer_dropout": 0.15,
    "feature_dropout": 0.6,
}
PRETRAINED_EPOCHS = 14
PRETRAINED_WIDTH = 64

# Pretrained features can tell many span types apart, given a larger network. With subwords it gains 2.0 on
# CrossNER's three domains, which have 34 to 54 labels (two seeds). With the 17 of CoNLL-2003 a large network
# gains 0.1. So the step, at six types, costs only speed where it is too early.
MANY_SPAN_LABELS = 25
MANY_TYPES_HYPERPARAMETERS: dict[str, Any] = {"width": 32, "hidden": 128, "dilations": (1, 2, 4)}

# The layers that the source `encoder` reads, as shares of the model's depth. With 200 sentences, on a part of
# dev, RoBERTa's layers 6 and 10 beat its layers 8 and 12 by 0.9 on CoNLL-2003 and 1.2 on BC5CDR (two seeds).
ENCODER_LAYERS = 1 / 2, 5 / 6

# The tokens of a small and of a large corpus, for `Tuning.by_size`. By design: 200 sentences, and BC5CDR.
CORPUS_SIZES = 3000, 100_000

# ---- Privacy

# The length of the noise on a stored vector, for training sets of these numbers of tokens. Chosen on dev, by
# the benchmark `privacy`. On all of BC5CDR, 0.15 costs 0.2 and 0.3 costs 0.6. A tagger's words are all known,
# so it needs more than a span model. docs/benchmarks.md says what is still read at these lengths.
NOISE_SIZES = 1000, 100_000
SPAN_NOISE = 0.2, 0.15
TAG_NOISE = 0.6, 0.2
MIN_SHARED_COUNT = 3  # A pipeline counts a word that is outside all spans from this many mentions. By design.

# ---- Few spans

# The few-shot weight is 1 up to FEW_SPANS spans a type, and 0 from ENOUGH_SPANS. Chosen on dev.
FEW_SPANS = 20
ENOUGH_SPANS = 200

# A few sentences show little of what lies outside spans, so opening a span costs this times the few-shot
# weight. Chosen on dev.
OPENING_PENALTY = 0.3

# Above this few-shot weight, which is about 35 spans a type, contextual features get this network, and it
# learns span types alone. On dslim/bert-base-NER, that changes five-shot F1 by +2.2 on a slice of WNUT-17's
# training set, +2.6 on CrossNER music and -1.5 on BC5CDR. At 30 shots it is +2.1, -1.8 and -1.1, so the
# threshold is about where it stops paying.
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

# The model that finds a new type in the corpus is fitted to the lessons, and to this many times as much of
# the corpus. With LOC taught to CoNLL-2003 in 200 sentences, a refit's F1 for it is 69 without that model, 87
# at 0, 86 at 0.5 and 81 at 2. If the lessons label nothing else, it is 69, 62, 85 and 81. (One seed.)
NEW_TYPE_CONTRAST = 0.5

# ---- The parser's drafts

# The candidates for the drafts' total prior weight. They are tried in order on held-out trees, until one is
# no better. After a tagger, 0.65 beats 0.3 by 1.2 UAS on Vietnamese VTB and 0.4 on French Sequoia. Without
# one, 0.3 beats 0.65 by 1.2 and 2.1.
DRAFT_TOTAL_WEIGHTS = (0.65, 0.3, 0.1)

# How the left-to-right and the right-to-left draft share that total. Against equal parts, after a tagger,
# UAS changes by +0.5 on EWT, +0.8 on Vietnamese VTB, +0.2 on French Sequoia and -0.2 on Turkish IMST. Parts
# that are chosen on held-out trees are better on Turkish alone.
DRAFT_SPLIT = (0.6, 0.4)

# The weights of the columns of `attachment_features` before calibration, as a typical treebank gives them.
ATTACHMENT_PRIOR = (-1.0, 1.0, 1.0, 1.0, 1.0, 0.3)

# ---- Raw text

# Self-training adds raw text until the training set has this many tokens. Chosen on dev.
SELF_TRAINING_SIZE = 150_000
TEACHER_SAMPLE_SIZE = 300_000  # The tokens that a teacher labels. Chosen on dev.
# They are chosen from this many more, by design. With 200 sentences, 25,000 chosen tokens beat as many random
# ones by 0.4 on CoNLL-2003 and 1.1 on BC5CDR (one seed).
TEACHER_CANDIDATES = 1_000_000
# A frozen transformer reads raw passages that follow each other together, up to this many tokens, which
# about fill its window. With 200 sentences the student gains 1.2 on CoNLL-2003 and 0.2 on BC5CDR (two seeds).
TEACHER_CONTEXT = 150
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

# ---- Terms in raw text

# Chosen on the dev sets of AutoNER's dictionary, and of BC5CDR and CoNLL-2003 with a share of their names as
# terms, with one seed. AutoNER's raw text has its dev sentences, so those were taken out.
DISTANT_SAMPLE_SIZE = 300_000  # The tokens that terms label, without labelled sentences. By design.
DISTANT_TEACHER_SIZE = 30_000  # A teacher that lacks the terms' labels learns them on this many. By design.
ENSEMBLE_SMOOTHING = 5  # A type's labelled spans are weighed against its terms and this many. By design.
# The terms label no text with fewer other words than the second number. The first will do if under this share
# of them occur once. With half of BC5CDR's names, ten sentences of raw text would take F1 from 51 to 28.
UNMATCHED_WORDS = 50, 2000
MAX_NEW_WORD_RATE = 0.2

# The terms find the listed names, so the metric should judge by context and not by rare spellings. This gains
# 0.7 with AutoNER's dictionary, and loses up to 0.3 with half of a corpus's own names (two seeds).
DISTANT_HYPERPARAMETERS: dict[str, Any] = {"feature_dropout": 0.55, "rarity": 6.0}

MAX_CANDIDATE_WORDS = 5
# A stop word has more than this count and this frequency. It starts or ends no longer candidate if it has
# that place in a match less often than the first rate, and is in none if it is under the second. By design.
STOP_WORD_COUNT = 100
STOP_WORD_FREQUENCY = 1 / 700
STOP_WORD_EDGE_RATE = 0.01
STOP_WORD_INSIDE_RATE = 0.002

# The classifier of phrases. A short text is repeated until PHRASES_PASSED phrases have passed. A hidden layer
# and character n-grams gain nothing. Nor does a round of self-training after it.
PHRASE_FOLDS = 5
PHRASE_EPOCHS = 2
PHRASES_PASSED = 20_000
PHRASE_RATE = 0.15
PHRASE_DROPOUT = 0.3
CONTEXT_POOLING = 0.5  # A phrase's contexts are added up, and divided by their number to this power.

# The mean and deviation of the calibration curve's slope, its intercept, and the log odds of completeness.
# By design: they matter only with a few terms.
COMPLETENESS_PRIOR = (1.0, 1.0), (2.0, 4.0), (-2.0, 3.0)
# A real list favours typical names, by which completeness is judged, so the estimate is trusted only up to
# this.
MAX_COMPLETENESS = 0.85

# By its probability of being in an unlisted name, a word or a match is left unlabelled above the first two,
# and a phrase is labelled above the third. Of phrases that overlap, a longer one gains the bonus for a word.
DOUBTFUL_WORD = 0.3
DOUBTFUL_MATCH = 0.4
LIKELY_NAME = 0.5
LENGTH_BONUS = 0.1
# A word with this count, or this frequency if that is more, has half of the first limit. New names are like
# rare words, so a rare name that is labelled as outside costs the most.
RARE_WORD_COUNT = 30
RARE_WORD_FREQUENCY = 1 / 2000

# ---- The search

# Costs are in units of the metric's scale. Chosen on dev.
BOUNDARY_COST = 0.1  # For passing END and START where no sentence boundary is known.
OUTLIER_REACH = 0.5  # See `search.stores.Rules`. 0.45 scores the same on EWT, Turkish and Vietnamese.
# Many labels make thin edges, whose costs the coarse pass foresees less well, so the beam widens with them.
# Ablation: -0.15 on MEDDOCAN, -0.18 on CrossNER's AI, -0.11 on Vietnamese XPOS, none on EWT XPOS.
WIDENING = 20, 50  # labels
WIDEST_BEAM = 0.52

# The part of a positive recall bias that a span's later words pay. At 0 spans grow too long, and at 1 they
# break up. Recall at a bias of 0.4 is then highest on BC5CDR and CoNLL-2003, and within 0.1 on MEDDOCAN.
INNER_BIAS = 0.75

# What a word pays for opening no inner span, where spans nest. Those labels have few stored tokens, so their
# nearest are far. Over four folds of GENIA's dev file, with one seed, F1 and the recall of inner spans are
# 68.5 and 41 at 0.05, 68.4 and 47 at 0.1, and 67.4 and 51 at 0.15.
NESTING_BIAS = 0.12

# What other labels pay against a label prior of weight 1. A word of a longer span pays less, since a name
# may be part of another. Chosen on dev.
PRIOR_PENALTY = 0.2
PRIOR_PENALTY_INSIDE = 0.1

# ---- Text that is unlike the training set

# In such text this share of the otherwise common words is taken to be rare, and this share of the spans that
# look right to be wrong. The evidence within AWAY_WINDOW words is scaled, and added to the prior log odds.
# Chosen on dev, with one seed. For a CoNLL-2003 model, the calibration error goes from 0.24 to 0.12 on
# WNUT-17, from 0.35 to 0.26 on CrossNER's music, and from 0.01 to 0.03 on its own sentences.
AWAY_RARITY = 0.3
AWAY_DISCOUNT = 0.5
AWAY_WINDOW = 40
AWAY_SHARPNESS = 4.0
AWAY_LOG_ODDS = -2.0

# ---- The phrase prior

# What one mention weighs, beside one in the corpus. Chosen on dev.
TERM_WEIGHT = 8.0
CORRECTION_BONUS = 8.0  # A phrase's latest correction gains this, times the root of its number of mentions.
OUTSIDE_WEIGHT = 0.25  # For a word that a lesson merely leaves outside every span.
INSIDE_WEIGHT = 0.75  # For a word of a longer span.
# A corpus with fewer words than this outside its spans, and more inside, is a list of names if most spans
# start a sentence. Its own phrases are then priors too. That gains 1 to 4 on CoNLL-2003 and BC5CDR up to 20
# sentences, and nothing at 100. It would cost 30 generated addresses 1.5, as their spans follow each other.
FEW_OUTSIDE = 500
# A name of up to this many characters needs its capitals, so that "WHO" is not "who". By design: few longer
# acronyms and names are also common words.
SHORT_NAME = 4
# The prior weight of each label of a term that has two. By design: what is left of their costs is small
# beside the background's, and lets the context choose.
SHARED_TERM_WEIGHT = 0.95

# ---- The document prior

# Ablation of all of it: -1.0 on CoNLL-2003, -0.5 on CDR, -0.1 on MEDDOCAN.
VOTE_POWER = 4  # A vote weighs its confidence to this power. Ablation: -0.2 on CoNLL-2003 and on MEDDOCAN.
OUTSIDE_VOTE = 0.25  # The weight of a vote for no span: a missed name is commoner than an invented one.
DOCUMENT_SMOOTHING = 0.3
# A name also votes on its first and last word, with this weight times their short-form rate squared. That
# gains 0.8 on CoNLL-2003 by document, and loses 0.3 on CDR and 0.2 on MEDDOCAN. One weight in place of
# the rates is 0.1 to 0.3 worse on all three.
EDGE_VOTE = 12.0
USUAL_SHORT_FORM_RATE = 0.3
SHORT_FORM_SMOOTHING = 2  # The usual rate counts as this many names.

# The prior of an abbreviation, for its long form's label, times the weight of that one's vote. With one seed,
# it gains 1.7 on CDR and changes CoNLL-2003 by -0.03.
DEFINITION_WEIGHT = 0.9

# ---- Entity ids

# A new name takes the id of a known one from this Dice coefficient of their trigrams. On CDR, the F1 of
# entities with ids is 72.8 at 0.6, 74.1 at 0.7, 75.0 at 0.8, and 74.5 for equal names alone (one seed).
MIN_NAME_SIMILARITY = 0.8

# ---- The dictionaries of the lemmatizer and the tokenizer

# Chosen on dev.
LEMMA_SMOOTHING = 0.6
OTHER_CASE_WEIGHT = 0.1  # What all of a word's mentions in other letter cases weigh together.
KNOWN_LEMMA_WEIGHT = 0.45  # The prior for an edit that turns a new word into a known lemma.
MIN_RARE_ENDING = 3  # A rare edit is tried on new words if it shortens an ending this long. Others are typos.
CONTRACTION_SMOOTHING = 1.0
CONTRACTION_WEIGHT = 0.6  # The prior for an atom that is common, and has only ever had one label.
ONE_OFF_RATE = 1 / 5000  # An edit that fewer of the distinct atoms have is tried on no others.


# ---- Tokens and lines

# Tokens are cut at a kind of place if this many edges a span lie at one. By design: a stray span in a large
# corpus then changes nothing else. Cutting between any two letters takes many more.
MIN_CUT_RATE = 0.001
MIN_ANYWHERE_RATE = 0.05
MIN_ANYWHERE_EDGES = 5
MIN_GAP_RATE = 0.005  # A kind of gap is a feature if this fraction of the words has it. By design.
# Short lines are sentences of their own, unless spans go on past this fraction of the line ends that they
# reach. By design.
MIN_CROSSING_RATE = 0.05
