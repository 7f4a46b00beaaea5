"""Two or more runs on the items that they share."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from qa.evaluation.grading import Graded, counted_in, grade
from qa.evaluation.models import Run
from qa.stats.comparison import holm, mcnemar_exact
from qa.stats.intervals import clopper_pearson

MAX_RUNS = 8
MEASURES: dict[str, Callable[[Graded], bool]] = {
    "as_shown": lambda each: each.right,
    "model_alone": lambda each: each.model_value == each.truth,
}


def check_choice(runs: Sequence[Run]) -> None:
    if not 2 <= len(set(runs)) == len(runs) <= MAX_RUNS:
        raise Refusal(_("Choose 2 to %(most)s different runs to compare.") % {"most": MAX_RUNS})


def compare(runs: Sequence[Run]) -> dict[str, Any]:
    """Exact McNemar for each pair, with Holm's correction over the pairs of each measure."""
    check_choice(runs)
    items = {run.pk: _outcomes(run) for run in runs}
    shared = list(set.intersection(*(set(own) for own in items.values())))
    if not shared:
        raise Refusal(_("These runs share no finished item with the same record version and gold label."))
    result: dict[str, Any] = {"n": len(shared), "not_shared": len(set().union(*items.values())) - len(shared)}
    for name in MEASURES:
        right = {run: {item for item in shared if own[item][name]} for run, own in items.items()}
        pairs: list[dict[str, Any]] = [
            {"runs": [a, b], "only_first": len(right[a] - right[b]), "only_second": len(right[b] - right[a])}
            for a, b in combinations(right, 2)
        ]
        p_values = [mcnemar_exact(pair["only_first"], pair["only_second"]) for pair in pairs]
        for pair, p, adjusted in zip(pairs, p_values, holm(p_values), strict=True):
            pair |= {"p": p, "p_holm": adjusted}
        accuracies = [
            {
                "run": run,
                "accuracy": len(own) / len(shared),
                "ci": list(clopper_pearson(len(own), len(shared))),
            }
            for run, own in right.items()
        ]
        result[name] = {"runs": accuracies, "pairs": pairs}
    return result


def _outcomes(run: Run) -> dict[tuple[int, int, str, str], dict[str, bool]]:
    """Only these are kept, so that one run at a time is in memory."""
    return {
        (each.item.job.version_id, each.item.label.tumour, each.key, each.truth): {
            name: is_right(each) for name, is_right in MEASURES.items()
        }
        for each in counted_in(grade(run))
    }
