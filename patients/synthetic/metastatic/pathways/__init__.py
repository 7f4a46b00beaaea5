"""The cancers, each as a function that draws its biology and its order of treatments."""

from collections.abc import Callable
from random import Random

from patients.synthetic.metastatic.facts import Pathway
from patients.synthetic.metastatic.pathways import breast, other_cancers

PATHWAYS: dict[str, Callable[[Random], Pathway]] = {
    "breast_luminal": breast.luminal,
    "breast_her2": breast.her2_positive,
    "breast_triple_negative": breast.triple_negative,
    "colorectal": other_cancers.colorectal,
    "lung": other_cancers.lung,
    "prostate": other_cancers.prostate,
}
