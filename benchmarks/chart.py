"""The chart of accuracy against speed."""

from collections.abc import Mapping
from pathlib import Path

OURS, PEERS = "#0b6bcb", "#6b7280"


def draw_chart(panels: Mapping[str, Mapping[str, tuple[float, float]]], path: Path) -> None:
    """One panel a task, from each system's (words per second, score). The first system is ours."""
    from matplotlib.figure import Figure  # At the top, it would add to every measured process's memory.

    figure = Figure(figsize=(3.4 * len(panels), 3.3), layout="constrained")
    fastest = max(speed for points in panels.values() for speed, _ in points.values()) / 1000
    for axes, (title, points) in zip(figure.subplots(1, len(panels)), panels.items(), strict=True):
        for rank, (name, (speed, score)) in enumerate(points.items()):
            colour, weight = (PEERS, "normal") if rank else (OURS, "bold")
            point = (speed / 1000, score)
            axes.scatter(*point, s=70, color=colour, zorder=3)
            align = "left" if point[0] < 0.2 * fastest else "center"
            offset = (-5 if align == "left" else 0, 8)
            axes.annotate(name, point, offset, textcoords="offset points", ha=align, c=colour, weight=weight)
        axes.set_title(title, loc="left", fontsize=11, weight="bold")
        axes.set_xlim(0, 1.2 * fastest)
        axes.margins(y=0.25)
        axes.locator_params(nbins=5)
        axes.grid(color="#e5e7eb")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    figure.supxlabel("thousand words per second, on one core", fontsize=10)
    figure.supylabel("test score, %", fontsize=10)
    figure.savefig(path, dpi=160)
