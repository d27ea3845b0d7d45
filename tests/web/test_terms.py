"""The page, begun from a list of terms."""

from pathlib import Path

NAMES = [f"{a}{b}amol" for a in "bcdfgh" for b in "aeiou"]
FRAMES = "She takes {} daily.", "He was given {} at night.", "We stopped the {} on Monday."


def test_the_terms_label_the_pool_in_the_background(annotate):
    Path("texts.txt").write_text("\n".join(frame.format(name) for name in NAMES for frame in FRAMES))
    Path("terms.tsv").write_text("".join(f"{name}\tDRUG\n" for name in NAMES[::2]))
    page = annotate("--terms", "terms.tsv")
    unlisted = f"She takes {NAMES[1]} daily."
    assert page.marks(unlisted) == []
    page.background.learn_raw_text()
    page.background.catch_up()
    assert page.marks(unlisted) == [(NAMES[1], "DRUG")]
    metric = page.bench.model.metric_identity
    page.accept(f"She takes {NAMES[0]} daily.", (NAMES[0], "DRUG"))
    page.background.catch_up()
    assert page.bench.model.metric_identity is metric
    page.background.finish()
    assert annotate().marks(unlisted) == [(NAMES[1], "DRUG")]
