"""The inputs of the option calibrator: a row for each option, a column for each feature."""

import numpy as np
from numpy.typing import NDArray

from qa.stats.calibration.values import Observation

# Below this a log-probability only says "no", and one such miss must not decide a slope.
FLOOR = -10.0

MODEL_FEATURES = (
    "first_wording",
    "second_wording",
    "wordings_agree",
    "unexplored",
    "named",
    "derived",
    "derived_and_nothing_named",
    "readings_agree",
)
RECORD_FEATURES = (
    "log_mentions",
    "mentioned",
    "share_of_mentions",
    "sole_mentioned",
    "most_mentioned",
    "silent_and_nothing_mentioned",
    "implied",
    "implied_and_nothing_mentioned",
    "log_beside",
    "share_of_beside",
    "log_figures",
    "share_of_figures",
    "figures_and_nothing_mentioned",
    "none_of_these",
)


def feature_names(use_model: bool) -> tuple[str, ...]:
    return MODEL_FEATURES + RECORD_FEATURES if use_model else RECORD_FEATURES


def features(observation: Observation, use_model: bool) -> NDArray[np.float64]:
    """An open-ended observation gets one more row, the last, for a truth that is none of its options."""
    count = len(observation.options)
    of_options = _record_columns(observation) | (_model_columns(observation) if use_model else {})
    of_the_rest = {
        "none_of_these": 1.0,
        "unexplored": np.log(np.clip(observation.unexplored, np.exp(FLOOR), 1)),
    }
    names = feature_names(use_model)
    rows = np.zeros((count + observation.open_ended, len(names)))
    for column, name in enumerate(names):
        if name in of_options:
            rows[:count, column] = of_options[name]
        else:
            rows[count:, column] = of_the_rest[name]
    return rows


def model_choice(observation: Observation) -> int | None:
    """The option that the model puts first, over its wordings. A tie is no choice."""
    first = _sole_highest(_clipped(observation).mean(axis=0))
    return int(first.argmax()) if first.any() else None


def _model_columns(observation: Observation) -> dict[str, NDArray]:
    scores = _clipped(observation)
    # A lone wording stands in for the other, but earns nothing for agreeing with itself.
    agree = _sole_highest(scores[0]) & _sole_highest(scores[-1]) & (len(scores) == 2)
    named = np.array([option == observation.named for option in observation.options])
    derived = np.array([option in observation.derived for option in observation.options])
    return {
        "first_wording": scores[0],
        "second_wording": scores[-1],
        "wordings_agree": agree,
        "named": named * observation.named_chance,
        "derived": derived * observation.derived_chance,
        "derived_and_nothing_named": derived * observation.derived_chance * (not observation.named),
        "readings_agree": named & derived,
    }


def _record_columns(observation: Observation) -> dict[str, NDArray]:
    counts = np.array(observation.stated)
    total = counts.sum()
    mentioned = counts > 0
    silent = np.array([option == observation.silent for option in observation.options])
    implied = np.array([option in observation.implied for option in observation.options])
    beside, figures = (np.array(observation.counted(each)) for each in (observation.beside, observation.figures))
    return {
        "log_mentions": np.log1p(counts),
        "mentioned": mentioned,
        "share_of_mentions": counts / max(total, 1),
        "sole_mentioned": mentioned & (counts == total),
        "most_mentioned": mentioned & (counts == counts.max()),
        "silent_and_nothing_mentioned": silent & (total == 0),
        "implied": implied,
        "implied_and_nothing_mentioned": implied & (total == 0),
        "log_beside": np.log1p(beside),
        "share_of_beside": beside / max(beside.sum(), 1),
        "log_figures": np.log1p(figures),
        "share_of_figures": figures / max(figures.sum(), 1),
        "figures_and_nothing_mentioned": figures / max(figures.sum(), 1) * (total == 0),
    }


def _clipped(observation: Observation) -> NDArray[np.float64]:
    return np.clip(observation.scores, FLOOR, 0.0)


def _sole_highest(values: NDArray[np.float64]) -> NDArray[np.bool_]:
    highest = values == values.max()
    return highest & (np.count_nonzero(highest) == 1)
