"""Tasks made ready for one database: the project's own, split in two, or those of a file."""

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from qa.cohorts.errors import CohortError
from qa.cohorts.guard.session import Session, literal
from qa.cohorts.linking.domains import DOMAINS
from qa.cohorts.linking.links import Concept
from qa.cohorts.linking.slots import SLOT, fill_query, fill_question
from qa.cohorts.linking.vocabulary import Vocabulary
from qa.cohorts.planning.outline import Outline
from qa.cohorts.tasks_bank.bank import TIERS, Template

MAX_FILE_BYTES = 20 * 2**20


@dataclass(frozen=True)
class Task:
    id: str
    question: str
    sql: str
    tier: str = ""
    uses_clock: bool = False
    plan: Outline | None = None


def family(template: Template) -> str:
    """Tasks are paraphrases if their queries differ only in concepts, numbers, quoted values or comparisons."""
    return re.sub(rf":{SLOT}|'[^']*'|\b\d+(\.\d+)?\b|[<>]=?|=", "?", template.sql)


def split(templates: Sequence[Template]) -> tuple[list[Template], list[Template]]:
    """The half to index and the half to score. Each tier is halved, and a family stays together."""
    families: dict[str, list[Template]] = defaultdict(list)
    for template in templates:
        families[family(template)].append(template)
    indexed: list[Template] = []
    scored: list[Template] = []
    order = sorted(families, key=lambda key: (-len(families[key]), hashlib.sha256(key.encode()).digest()))
    for members in map(families.__getitem__, order):
        tier = members[0].tier
        min(scored, indexed, key=lambda half: sum(each.tier == tier for each in half)).extend(members)
    return indexed, sorted(scored, key=lambda template: (TIERS.index(template.tier), templates.index(template)))


def own_tasks(templates: Sequence[Template], session: Session) -> list[Task]:
    """A concept that the vocabulary lacks gives way to one of the commonest here, so that any database can be scored.

    A task for which the database has no such concept is left with a query that selects nothing.
    """
    vocabulary = Vocabulary(session)
    named = vocabulary.named({term.name.lower() for template in templates for term in template.terms})
    commonest = cache(lambda domain: _commonest(domain, session, vocabulary))
    tasks = []
    for template in templates:
        words, sets, used = {}, {}, []
        for term in template.terms:
            own = [concept for concept in named.get(term.name.lower(), []) if concept.domain == term.domain]
            concepts = own or [concept for concept in commonest(term.domain) if concept not in used][:1]
            used += concepts
            words[term.slot] = term.words if own or not concepts else concepts[0].name
            sets[term.slot] = vocabulary.link(term.name, concepts, "name").sql if concepts else "NULL"
        name = f"{template.tier}-{hashlib.sha256(template.question.encode()).hexdigest()[:6]}"
        question, sql = fill_question(template.question, words), fill_query(template.sql, sets)
        tasks.append(Task(name, question, sql, template.tier, "CURRENT_DATE" in sql))
    return tasks


def read_tasks(path: Path) -> list[Task]:
    """One JSON object a line, with `question` and `sql`, and optionally `id`, `tier`, `uses_clock` and `plan`."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise CohortError(f"{path.name} is larger than {MAX_FILE_BYTES // 2**20} MB.")
    tasks = []
    data = path.read_bytes()
    try:
        lines = data.decode(json.detect_encoding(data)).split("\n")
    except UnicodeDecodeError:
        raise CohortError(f"{path.name} is not text in UTF-8.") from None
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except ValueError:
            raise CohortError(f"Line {number} of {path.name} is not JSON.") from None
        if not isinstance(row, dict) or not all(isinstance(row.get(key), str) for key in ("question", "sql")):
            raise CohortError(f"Line {number} of {path.name} needs a question and its sql, both as text.")
        name, tier = str(row.get("id", number)), str(row.get("tier", ""))
        try:
            plan = Outline.from_json(row["plan"]) if row.get("plan") else None
        except (TypeError, AttributeError):
            raise CohortError(f"The plan on line {number} of {path.name} has a field that a plan lacks.") from None
        tasks.append(Task(name, row["question"], row["sql"], tier, bool(row.get("uses_clock")), plan))
    if not tasks:
        raise CohortError(f"{path.name} holds no task.")
    return tasks


def _commonest(domain: str, session: Session, vocabulary: Vocabulary) -> list[Concept]:
    table = DOMAINS[domain]
    if table.name not in session.schema.tables:
        return []
    rows = session.run(
        f"SELECT c.concept_id FROM {session.table(table.name)} t JOIN {session.table('concept')} c "
        f"ON c.concept_id = t.{table.concept} WHERE c.domain_id = {literal(domain)} "
        "GROUP BY c.concept_id ORDER BY COUNT(DISTINCT t.person_id) DESC, c.concept_id LIMIT 3"
    ).rows
    return [concept for row in rows for concept in vocabulary.with_ids(row)]
