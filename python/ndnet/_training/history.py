"""What `Trainer.fit` returns."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ndnet._runtime import extras

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_VALIDATION = "val_"
_COLUMNS = 3
# Past this many epochs, markers would hide the line.
_MARKED = 30


class History(dict[str, list[float]]):
    """One value for each epoch, under "loss", each metric, and the same after "val_".

    Those from training are means over the epoch's steps, each taken before its update.
    """

    def plot(self, *names: str) -> Figure:
        """Draws each measure against the epoch, training and validation in one panel.

        It needs matplotlib. The figure is pyplot's, so `plt.show()` shows it.

        Args:
            names: The measures to draw, such as "loss". By default, all.
        """
        measures = list(dict.fromkeys(name.removeprefix(_VALIDATION) for name in self))
        for name in names:
            if name not in measures:
                raise ValueError(f"plot: the history has no measure {name!r}, only {measures}.")
        if not measures:
            raise ValueError("plot: the history is empty.")
        extras.require("History.plot", "matplotlib", "matplotlib")
        from matplotlib import pyplot, ticker

        shown = names or measures
        columns = min(len(shown), _COLUMNS)
        rows = -(-len(shown) // columns)
        figure = pyplot.figure(figsize=(4.5 * columns, 3.4 * rows), layout="constrained")
        for place, name in enumerate(shown, 1):
            panel = figure.add_subplot(rows, columns, place)
            curves = (name, "training", "C0"), (_VALIDATION + name, "validation", "C1")
            for key, label, color in curves:
                if (values := self.get(key)) is not None:
                    epochs, marker = range(1, len(values) + 1), "." * (len(values) <= _MARKED)
                    panel.plot(epochs, values, label=label, color=color, marker=marker)
            panel.set_title(name, parse_math=False)
            panel.set_xlabel("epoch")
            panel.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, min_n_ticks=1))
            panel.grid(alpha=0.3)
            if _VALIDATION + name in self:
                panel.legend()
        return figure
