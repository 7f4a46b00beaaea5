"""What a model file goes through when it is added or tested. It needs no site, so any process can run it."""

from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from qa.catalog import recipes
from qa.inference.model_check import check_model, judges_passages

if TYPE_CHECKING:
    from qa.engine.self_test import ModelFacts

Findings = tuple["ModelFacts", dict[str, Any]]


def try_model(path: Path, options: dict[str, Any], own_recipe: str, adapter: Path | None, only_own: bool) -> Findings:
    """The self-test, and then the check. An adapter knows only a site's questions, so an evaluation must judge it."""
    from qa.engine.reader import LlamaReader
    from qa.engine.self_test import KEEP_BYTES, self_test

    with closing(LlamaReader(path, keep_bytes=KEEP_BYTES, **options)) as reader:
        facts = self_test(reader, adapter)
        if adapter:
            return facts, {"recipes": []}
        judges = judges_passages(reader)
        others = [] if only_own else [*recipes.CHECKED_RECIPES, "" if judges else recipes.PLAINEST_RECIPE]
        results = check_model(reader, list(dict.fromkeys(filter(None, [*others, own_recipe]))), own_recipe)
    listed = [asdict(each) | {"passed": each.passed and judges} for each in results]
    return facts, {"recipes": listed, "judges_passages": judges}
