"""The chart of accuracy against speed."""

from collections.abc import Mapping
from pathlib import Path

STYLES = (("o", "#0b6bcb"), ("s", "#4b5563"), ("^", "#d97706"))


def draw_chart(panels: Mapping[str, Mapping[str, tuple[float, float]]], path: Path) -> None:
    """One panel a task, from each system's (words per second, score)."""
    from matplotlib.figure import Figure  # At the top, it would add to every measured process's memory.

    figure = Figure(figsize=(3.4 * len(panels), 3.3), layout="constrained")
    fastest = max(speed for points in panels.values() for speed, _ in points.values()) / 1000
    for axes, (title, points) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for (name, (speed, score)), (marker, colour) in zip(points.items(), STYLES, strict=True):
            axes.scatter(speed / 1000, score, s=80, marker=marker, color=colour, label=name, zorder=3)
        axes.set_title(title, loc="left", fontsize=11, weight="bold")
        axes.set_xlim(0, 1.1 * fastest)
        axes.margins(y=0.15)
        axes.locator_params(nbins=5)
        axes.grid(color="#e5e7eb")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False)
    figure.supxlabel("thousand words per second, on one core", fontsize=10)
    figure.supylabel("test score, %", fontsize=10)
    figure.savefig(path, dpi=160)
