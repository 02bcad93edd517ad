"""Comparing measures of motion with ratings of skill."""

import numpy as np
import pandas as pd
from scipy.stats import spearmanr

LEAST_PROCEDURES = 4


def of_a_clip(rows: pd.DataFrame) -> dict[str, float]:
    """Combine a clip's rows of measures into one, using each instrument's first key point."""
    own = rows[rows["measured_s"] > 0].drop_duplicates(["instrument", "track"])
    if not (measured_s := own["measured_s"].sum()):
        return {}

    def mean(name: str) -> float:
        known = own.dropna(subset=name) if name in own else own[:0]
        return float(np.average(known[name], weights=known["measured_s"])) if len(known) else np.nan

    both_s, together_s = (own[n].sum() if n in own else 0 for n in ("both_moving_s", "together_s"))
    return {
        "time_in_view_s": own["duration_s"].sum(),
        "path_length": own["path_length"].sum(),
        "mean_speed": own["path_length"].sum() / measured_s,
        "idle_share": own["idle_s"].sum() / measured_s,
        "movements_a_second": own["movements"].sum() / measured_s,
        **{name: mean(name) for name in ("smoothness", "working_area", "speed_correlation")},
        "both_moving_share": both_s / together_s if together_s else np.nan,
    }


def against_ratings(clips: pd.DataFrame) -> pd.DataFrame:
    """Spearman's correlation of each measure with each question's `rating`, and its 95% interval.

    The interval is that of Bonett and Wright (2000). Clips of one procedure share a surgeon, so its
    sample size is the number of procedures and not of clips.
    """
    rows = []
    for question, rated in clips.groupby("question", sort=False):
        for name in rated.columns.drop(["question", "procedure", "start_s", "rating"]):
            own = rated.dropna(subset=name)
            count = own["procedure"].nunique()
            varies = min(own[name].nunique(), own["rating"].nunique()) > 1
            rho = spearmanr(own[name], own["rating"]).statistic if varies else np.nan
            ends = np.full(2, np.nan)
            if count >= LEAST_PROCEDURES and abs(rho) < 1 - 1e-9:
                half_width = 1.96 * np.sqrt((1 + rho**2 / 2) / (count - 3))
                ends = np.tanh(np.arctanh(rho) + np.array([-half_width, half_width]))
            rows.append((question, name, len(own), count, rho, *ends))
    return pd.DataFrame(
        rows, columns=["question", "measure", "clips", "procedures", "spearman", "low", "high"]
    )
