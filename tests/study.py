from patients import access
from patients.audit import SYSTEM
from qa.evaluation.grading import grade
from qa.evaluation.report import build_report
from qa.evaluation.runs import RunOptions, start_run
from qa.review.labels import import_labels
from tests import factories


class Study:
    """Labelled patients, and a scripted model that reads the side right unless the report says "misleading"."""

    def __init__(self, reader):
        self.reader = reader
        reader.favours = lambda record, _: ["Left" if ("left" in record) != ("misleading" in record) else "Right"]

    def patients(self, prefix, count, text="The carcinoma is in the {} breast, and the margins are clear.", **columns):
        sides = {f"{prefix}{n}": ("Left", "Right")[n % 2] for n in range(count)}
        factories.load(
            [{"patient_id": name, "text": text.format(side.lower()), **columns} for name, side in sides.items()]
        )
        self.label(sides)
        return [access.identify(SYSTEM, name) for name in sides]

    def label(self, answers, key="CQ3"):
        rows = [{"patient_id": name, "question": key, "answer": answer} for name, answer in answers.items()]
        return import_labels(SYSTEM, factories.table(rows))

    def run(self, patients=None, **plan):
        run = start_run(SYSTEM, RunOptions(patients=patients, **plan))
        factories.drain()
        return run

    def report(self, run):
        return build_report(run, grade(run))
