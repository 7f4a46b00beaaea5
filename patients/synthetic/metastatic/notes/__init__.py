"""Chooses which entries a story leaves, and what each says."""

from random import Random

from patients.synthetic.metastatic.chart import Chart
from patients.synthetic.metastatic.facts import Story
from patients.synthetic.metastatic.notes import advanced, early, markers, routine
from patients.synthetic.metastatic.voice import Voice

FEWEST_ENTRIES, MOST_ENTRIES = 40, 80


def write_chart(story: Story, language: str, rng: Random, notes: int = 0) -> Chart:
    chart = Chart(story, Voice(language, rng))
    early.write(chart)
    advanced.write(chart)
    written = len(chart.notes)
    wanted = min(max(written + rng.randint(16, 26), FEWEST_ENTRIES), MOST_ENTRIES)
    markers.write(chart, min((wanted - written) * 3 // 4, 18))
    routine.pad(chart, wanted - len(chart.results))
    # Last, so that the rest is the same with any amount of padding.
    routine.pad(chart, notes)
    return chart
