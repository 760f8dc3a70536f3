"""A metric against the number of trainable parameters."""

from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from hyperghost.report import plotting, wording
from hyperghost.report.plotting import Plot
from hyperghost.report.study_figures import counted
from hyperghost.report.study_tables import INTERVALS
from hyperghost.report.view import StudyView


def parameters_plot(view: StudyView) -> Plot:
    name, metrics = f"{view.name}-parameters", view.metrics[:2]
    what = f"means against trainable parameters, with {INTERVALS}; equal counts are spread sideways"
    caption = view.caption(what, metrics)
    counts = [count for sample in view.samples if (count := view.parameters(sample))]
    if not counts:
        return Plot(name, caption, plotting.not_run())
    height = 0.7 + 1.5 / len(metrics) + 0.11 * -(-len(view.samples) // 2)
    figure, axes = plotting.panels(len(metrics), height, width=plotting.COLUMN)
    looks = list(zip(view.samples, plotting.looks(), strict=False))
    step = (max(counts) / min(counts)) ** 0.01
    for panel, metric in zip(axes, metrics, strict=True):
        drawn: list[int] = []
        for sample, look in looks:
            if count := view.parameters(sample):
                x = count * step ** (drawn.count(count) - (counts.count(count) - 1) / 2)
                drawn.append(count)
                row = view.mean(sample, metric)
                low, mean, high = (wording.scale(metric) * row[k] for k in ("low", "mean", "high"))
                panel.plot([x, x], [low, high], color=look["color"], linewidth=0.6)
                panel.plot(x, mean, **look)
        panel.set(xscale="log", xlabel="Trainable parameters", ylabel=wording.metric_name(metric))
        if max(counts) < 30 * min(counts):
            panel.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        plotting.plain_log_labels(panel.xaxis)
    handles = [Line2D([], [], linestyle="", **look) for _, look in looks]
    labels = [" ".join(filter(None, [counted(sample), sample.setting])) for sample, _ in looks]
    tight = {"fontsize": 6, "columnspacing": 0.5, "handletextpad": 0.1, "labelspacing": 0.3}
    figure.legend(handles, labels, loc="outside lower center", ncols=2, **tight)
    return Plot(name, caption, figure)
