"""Draw the README's picture, docs/demo.png, from the demo's survey."""

from __future__ import annotations

from pathlib import Path

from matplotlib.figure import Figure

from spatialrisk.api.demo import demo
from spatialrisk.colours import BLUE
from spatialrisk.progress import silent


def main() -> None:
    shown, figure = demo(0, silent), Figure((10.6, 4), layout="constrained")
    found, (left, right) = shown.assessment, figure.subplots(1, 2)
    found.plot("expected_error", left)
    left.scatter(*found.samples.get_coordinates().to_numpy().T, s=5, color=BLUE, label="plots")
    left.legend(loc="lower right", markerscale=2)
    left.set_title("Expected error")
    found.plot(right).axvline(shown.truth, color="black", linestyle="--")
    right.set_title("Estimates, and the true error (dashed)")
    figure.savefig(Path(__file__).resolve().parents[1] / "docs/demo.png", dpi=90)


if __name__ == "__main__":
    main()
