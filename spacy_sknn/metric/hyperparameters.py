"""The hyperparameters of the metric's network and of its training."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hyperparameters:
    width: int = 16
    hidden: int = 64
    dilations: tuple[int, ...] = (1, 2)  # See `layers.n_taps`.
    epochs: int = 6
    batch: int = 320  # tokens
    feature_dropout: float = 0.3
    hidden_dropout: float = 0.1
    layer_dropout: float = 0.0
    dense_dropout: float = 0.45
    rarity: float = 1.5  # A feature seen n times is hidden with chance rarity / (rarity + n).
    joining: float = 0.3  # The chance that a sentence runs on from another, as in a paragraph.
    swapping: float = 0.0  # The chance that a word in a span is replaced by another with its label.
    embedding_rate: float = 0.05
    layer_rate: float = 0.002
    boost: float = 1.0  # In a warm-up, the layers' rate goes from `layer_rate` over this, to that times this.
    decay: float = 0.15
    sharpness: float = 10.0  # Cosines are multiplied by this before the softmax.
    margin: float = 2.0  # By how much the right label's score must then lead.
    background: float = 0.5  # The weight of words outside every span.
    own_part: float = 0.5  # The weight of a label's own direction beside those of its parts.
    neighbour_weight: float = 0.3  # The weight of predicting the labels before and after.
    auxiliary_weight: float = 2.5
    easy: float = 0.1  # A token whose loss is below this is sampled for the backward pass in proportion,
    least_chance: float = 0.1  # but with at least this chance.
