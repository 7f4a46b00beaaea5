"""How often a column is right, by a random sample of its cells that people have checked."""

from dataclasses import dataclass
from random import SystemRandom

from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from ccqa_core.errors import Refusal
from patients.audit import Actor
from qa.catalog.fields import in_english
from qa.catalog.questions import squeeze
from qa.facts.fact import Fact
from qa.facts.resolver import resolve
from qa.registry import batches
from qa.registry.columns.settling import Place
from qa.registry.lines import lines_of
from qa.registry.models import Batch, Row, SampledCell, record_is_newer
from qa.stats.intervals import clopper_pearson

DRAWN_AT_ONCE, MOST_DRAWN = 30, 300
_chance = SystemRandom()


@dataclass(frozen=True)
class Accuracy:
    """Only the cells before the first unchecked one count, so that skipping the hard ones cannot flatter it."""

    right: int
    counted: int
    drawn: int
    unchecked: list[Place]
    # Patients who have been added since the first draw, and had no chance in it.
    added_since: int

    @property
    def share(self) -> float | None:
        return self.right / self.counted if self.counted else None

    @property
    def interval(self) -> tuple[float, float]:
        return clopper_pearson(self.right, self.counted)


def draw(actor: Actor, table: Batch, key: str) -> None:
    """One cell a patient. Those that people have settled have the same chance, and count as they were settled."""
    batches.require_may_change(actor, table, "draw_cells")
    rows, drawn = batches.visible_rows(actor, table), _sample(actor, table, key)
    if batches.progress_of(rows).pending:
        raise Refusal(_("A sample is drawn from the whole column. Wait until the table has finished."))
    if drawn.count() >= MOST_DRAWN:
        raise Refusal(_("A sample takes at most %(most)d cells.") % {"most": MOST_DRAWN})
    left = rows.filter(state=Row.State.DONE).exclude(pk__in=drawn.values("row")).exclude(record_is_newer())
    # More than are needed, since some may have no answer of the model's own.
    picked = list(left.order_by("?")[: 3 * DRAWN_AT_ONCE])
    cells: dict[Row, list[SampledCell]] = {row: [] for row in picked}
    among = rows.count()
    for line in lines_of(table, picked):
        for fact in (cell.fact for cell in line.cells if cell.question.key == key):
            if fact and not (fact.derived or fact.excluded_by):
                cell = SampledCell(row=line.row, key=key, tumour=line.number, answer=fact.answer, among=among)
                cells[line.row].append(cell)
    if not (new := [_chance.choice(own) for own in cells.values() if own][:DRAWN_AT_ONCE]):
        raise Refusal(_("There is no answer left to draw."))
    SampledCell.objects.bulk_create(new, ignore_conflicts=True)


def accuracy_of(actor: Actor, table: Batch, key: str) -> Accuracy:
    sample = list(_sample(actor, table, key).select_related("answer__job__version").order_by("pk"))
    facts = resolve([each.answer for each in sample]) if sample else {}
    # One whose record has changed can no longer be checked, and leaves whether it was or not.
    verdicts = [(each, _is_right(facts[each.answer])) for each in sample if not facts[each.answer].outdated]
    counted = next((at for at, (_cell, right) in enumerate(verdicts) if right is None), len(verdicts))
    return Accuracy(
        sum(bool(right) for _cell, right in verdicts[:counted]),
        counted,
        len(verdicts),
        [Place(each.row_id, each.tumour) for each, right in verdicts if right is None],
        max(batches.visible_rows(actor, table).count() - sample[0].among, 0) if sample else 0,
    )


def _sample(actor: Actor, table: Batch, key: str) -> QuerySet[SampledCell]:
    """Those whose answer still stands in the table."""
    drawn = SampledCell.objects.filter(row__in=batches.visible_rows(actor, table).values("pk"), key=key)
    return drawn.filter(answer__job__batch_rows=F("row"))


def _is_right(fact: Fact) -> bool | None:
    if not (fact.verification and fact.verified_here):
        return None
    return squeeze(in_english(fact.verification.value)) == squeeze(in_english(fact.answer.value))
