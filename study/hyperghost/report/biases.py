"""Pictures of what the first seed learned, in the studies of inductive biases."""

from textwrap import fill

import numpy as np

from hyperghost.algebras import algebra
from hyperghost.report import plotting
from hyperghost.report.plotting import COLOURS, GREY, Plot
from hyperghost.report.view import StudyView

_CONDITIONS = ("original", "translated", "rotated")


def _illustrated(view: StudyView, key: str) -> list[tuple[str, dict[str, list[float]]]]:
    """The label and items of each arm whose first seed stored that picture."""
    firsts = [(s.label, s.finished[0].items) for s in view.samples if 0 in s.finished]
    return [(label, items) for label, items in firsts if key in items]


def tracks_plot(view: StudyView) -> Plot:
    name, arms = f"{view.name}-tracks", _illustrated(view, "track_original_true")
    caption = view.caption(
        "a test track (grey) and the first seed's predictions (blue), x against z"
    )
    if not arms:
        return Plot(name, caption, plotting.not_run())
    count = len(_CONDITIONS) * len(arms)
    figure, axes = plotting.panels(count, 0.8, len(arms), sharex="row", sharey="row")
    for index, panel in enumerate(axes):
        row, column = divmod(index, len(arms))
        label, items = arms[column]
        for kind, colour, width in (("true", GREY, 1.6), ("predicted", COLOURS[0], 0.6)):
            x, _, z = np.reshape(items[f"track_{_CONDITIONS[row]}_{kind}"], (-1, 3)).T
            panel.plot(x, z, color=colour, linewidth=width)
        panel.set(xticks=[], yticks=[], ylabel="" if column else _CONDITIONS[row])
        panel.set_title("" if row else fill(label, 18), size=6.5)
    return Plot(name, caption, figure)


def learned_plot(view: StudyView) -> Plot:
    name, arms = f"{view.name}-learned", _illustrated(view, "table")
    caption = view.caption(
        "the matrices P0 to P3 of the Hamilton product, and of each four-dimensional layer after "
        "training with the first seed. Blue is +1 and red is −1"
    )
    if not arms:
        return Plot(name, caption, plotting.not_run())
    tables = [("Hamilton product (target)", algebra("quaternion").table.numpy())]
    tables += [(label, np.reshape(items["table"], (4, 4, 4))) for label, items in arms]
    figure, axes = plotting.panels(len(tables), 0.58, 2, width=plotting.COLUMN)
    for panel, (label, table) in zip(axes, tables, strict=True):
        apart = np.pad(table.transpose(0, 2, 1), ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)
        panel.imshow(apart.reshape(4, -1)[:, :-1], "vlag_r", vmin=-1, vmax=1, interpolation="none")
        panel.set_title(label)
        panel.set_axis_off()
    return Plot(name, caption, figure)
