"""Prints the epidemiologists' tasks for `ccqa cohorts evaluate`: with a plan each, or as their paraphrases.

The plans in cohort_plans.jsonl were written by a model, with each task's SQL in view.
"""

import argparse
import json
from pathlib import Path
from typing import Any


def _lines(file: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["plans", "paraphrases"])
    parser.add_argument("tasks", type=Path)
    options = parser.parse_args()
    plans = {each["id"]: each["plan"] for each in _lines(Path(__file__).with_name("cohort_plans.jsonl"))}
    for task in _lines(options.tasks):
        if options.kind == "plans":
            print(json.dumps(task | {"plan": plans.get(task["id"])}))
            continue
        for number, question in enumerate(task["paraphrases"], 1):
            print(json.dumps(task | {"id": f"{task['id']}.{number}", "question": question}))


if __name__ == "__main__":
    main()
