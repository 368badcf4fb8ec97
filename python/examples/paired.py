"""The figure that the notebooks share."""

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

import rehearse


def plot_changes(comparison: rehearse.Result, metric: str, against: str) -> None:
    """Each alternative's change from one of them, seed by seed, with the 95% interval of its mean.

    An alternative goes by the value of its first key.
    """
    runs = comparison.points.pivot(index="seed", columns="alternative", values=metric)
    runs.columns = [name.split()[0].partition("=")[2] for name in runs.columns]
    change = 100 * (runs.div(runs[against], axis=0) - 1).drop(columns=against)
    change = change[change.mean().sort_values(ascending=False).index]
    _, axes = plt.subplots(figsize=(8, 0.6 * len(change.columns) + 1.2), layout="constrained")
    places = np.arange(len(change.columns))
    axes.plot(change.to_numpy().T, places, ".", color="0.7")
    half_width = stats.t.ppf(0.975, len(change) - 1) * change.sem()
    axes.errorbar(change.mean(), places, xerr=half_width, fmt="o", capsize=4)
    axes.axvline(0, color="0.3", linewidth=1)
    axes.set(yticks=places, yticklabels=change.columns, xlabel=f"Change in {metric} from {against}, %")
    axes.margins(y=0.3)
