"""What a component warns of. Each warning points at the code that called the component."""

import warnings
from collections import Counter

from ..model.gold import Gold


def warn_of_skipped(name: str, gold: Gold, notable: Counter[str]) -> None:
    """notable: the skipped tokens that are worth a warning, by reason."""
    if notable:
        reasons = "; ".join(f"{n:,} {reason}" for reason, n in notable.most_common())
        share = f"{notable.total():,} of {len(gold.tokens):,}"
        warnings.warn(f"[{name}] skipped {share} training tokens: {reasons}.", stacklevel=3)


def warn_of_stored_sentences(name: str) -> None:
    warnings.warn(
        f"[{name}] is tagging the very sentences that it stores, so later components train on labels far "
        "better than those they will get in use. Take it out of annotating_components, or fit it on other "
        "text, then source it and freeze it.",
        stacklevel=3,
    )


def warn_of_no_annotation(name: str, annotation: str) -> None:
    warnings.warn(f"[{name}] learned nothing from examples without {annotation}.", stacklevel=3)
