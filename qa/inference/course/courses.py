"""Joins all that is told of one treatment into its courses, and the plans that have not been carried out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from qa.catalog.partial_dates import MONTH, is_after, is_near
from qa.inference.course.events import TAKEN, Dose, Event, Says, Status, Told
from qa.inference.course.joining import add, new_event

# In days. A report follows its operation within the first, and a drug that goes on is named within the second.
SAME_OPERATION, SAME_COURSE = 45, 183
# Fractions of radiotherapy, and dates that are given for one start, lie this close.
SAME_START = 62
# Of a drug that is said to go on after it was said to be stopped.
CONTRADICTED = 0.5
# What the model must give a passage for it to begin a course, to repeat an operation, and to leave no doubt of a drug.
BEGINS, REPEATS, GOES_ON = 0.6, 0.85, 0.8
_UNDONE = {Says.PLANNED: Status.PLANNED, Says.REFUSED: Status.REFUSED, Says.UNCLEAR: Status.UNCLEAR}
# Within one entry, the last of these has the last word.
_ORDER = [Says.EARLIER, Says.PRESCRIBED, Says.NOW, Says.ONGOING, Says.HELD, Says.STOPPED, *_UNDONE]


def courses_of(told: Sequence[Told]) -> list[Event]:
    """`told` is of one name, in the record's order."""
    places = {each.passage.entry.document_id: at for at, each in enumerate(told)}
    ordered = sorted(told, key=lambda each: (places[each.passage.entry.document_id], _ORDER.index(_says(each))))
    courses: list[Event] = []
    plan: Event | None = None
    for each in ordered:
        if _says(each) in _UNDONE:
            plan = _planned(plan, each, courses)
            continue
        course = _course_of(each, courses)
        if course is None and each.mention.chance < BEGINS and not each.repeated:
            # A plan is easily taken for a start, so a doubtful passage begins no course.
            plan = _planned(plan, replace(each, mention=replace(each.mention, says=Says.UNCLEAR)), courses)
            continue
        if course is None:
            course = new_event(each, Status.PRESCRIBED if each.mention.says == Says.PRESCRIBED else Status.GIVEN)
            courses.append(course)
            if plan and not is_after(plan.planned_on, each.began):
                _carry_out(course, plan)
                plan = None
        _go_on(course, each)
    return [*courses, *filter(None, [plan])]


def by_their_drugs(told: Sequence[Told], general: set[str]) -> Iterator[Told]:
    """ "Chemotherapy is stopped" is said of the drugs of that kind that were last told of as being given."""
    going = [
        each for each in told if each.mention.says in (Says.NOW, Says.ONGOING) and each.mention.name not in general
    ]
    for each in told:
        mention = each.mention
        if mention.name not in general or mention.says not in (Says.ONGOING, Says.HELD, Says.STOPPED):
            yield each
            continue
        own = [drug for drug in going if drug.mention.group == mention.group and drug.on <= each.on and not drug.copied]
        own = [drug for drug in own if drug.on == own[-1].on and is_near(drug.on, each.on, SAME_START)]
        if not own:
            yield each
        elif mention.says != Says.ONGOING:
            names = dict.fromkeys(drug.mention.name for drug in own)
            yield from (replace(each, mention=replace(mention, name=name)) for name in names)


def without_classes(treatments: Sequence[Event], general: set[str]) -> list[Event]:
    """ "Chemotherapy" is no treatment of its own where the record names its drugs."""

    def covers(drug: Event, event: Event) -> bool:
        if drug.name in general or drug.group != event.group or (event.status in TAKEN and drug.status not in TAKEN):
            return False
        if event.status not in TAKEN:
            return drug.ongoing or not is_after(event.planned_on, drug.last_seen or drug.planned_on)
        if event.start:
            since = drug.start or drug.planned_on or event.start
            return not is_after(since, event.start, SAME_START) and not is_after(
                event.start, drug.end or drug.last_seen, SAME_START
            )
        return not is_after(drug.by, event.first_seen, SAME_START)

    return [each for each in treatments if each.name not in general or not any(covers(d, each) for d in treatments)]


def _says(told: Told) -> Says:
    """Whatever its words, what starts after its entry was written is a plan."""
    is_ahead = told.mention.says not in (Says.REFUSED, Says.PRESCRIBED) and is_after(told.began, told.on)
    return Says.PLANNED if is_ahead else told.mention.says


def _is_drug(event: Event) -> bool:
    return event.group not in ("operation", "radiotherapy", "other")


def _planned(plan: Event | None, told: Told, courses: Sequence[Event]) -> Event | None:
    status, last = _UNDONE[_says(told)], courses[-1] if courses else None
    if told.copied or (status == Status.UNCLEAR and (plan or last)):
        return plan
    # The next cycle of what is being given, or the reason for the operation that the entry reports.
    if last and status == Status.PLANNED and _is_under_way(last, told):
        return plan
    if last and last.ongoing and status == Status.REFUSED:
        last.status, last.ongoing, last.end = Status.STOPPED, False, told.on[:MONTH]
        add(last, told)
        return plan
    if plan is None or plan.status == Status.UNCLEAR:
        plan = new_event(told, status)
        plan.planned_on, plan.first_seen = told.on, ""
    plan.status, plan.start = status, told.began or plan.start
    add(plan, told)
    _add_dose(plan, told, planned=True)
    return plan


def _is_under_way(course: Event, told: Told) -> bool:
    if course.ongoing or course.status == Status.HELD:
        return is_near(course.last_seen, told.on, SAME_COURSE)
    return course.group == "operation" and is_near(course.start, told.began or told.on, SAME_OPERATION)


def _course_of(told: Told, courses: Sequence[Event]) -> Event | None:
    """None if it is a new one. History that is only retold belongs to the latest."""
    if not courses:
        return None
    says, last = told.mention.says, courses[-1]
    if last.group == "operation" and not told.began and told.mention.chance < REPEATS:
        return last
    if last.group == "radiotherapy" and not told.began and told.mention.dose and not told.copied:
        same = (each for each in courses if any(_is_same(dose.amount, told.mention.dose) for dose in each.doses))
        is_another = bool(last.doses) and is_after(told.on, last.last_seen, SAME_COURSE)
        if (known := next(same, None)) or is_another:
            return known
    if date := told.began or (told.on if says in (Says.NOW, Says.PRESCRIBED) and not told.copied else ""):
        holding = (each for each in reversed(courses) if _holds(each, date))
        undated = (each for each in courses if told.began and not each.start and not is_after(date, each.first_seen))
        return next(holding, None) or next(undated, None)
    is_over = last.status == Status.STOPPED or not _is_drug(last)
    resumed = says == Says.ONGOING and not told.copied and is_over
    return None if resumed and is_after(told.on, last.end or last.by, SAME_COURSE) else last


def _is_same(dose: str, other: str) -> bool:
    return dose.replace(" ", "") == other.replace(" ", "")


def _holds(course: Event, date: str) -> bool:
    if not _is_drug(course):
        return is_near(course.by, date, SAME_OPERATION if course.group == "operation" else SAME_START)
    if is_near(course.start, date, SAME_START):
        return True
    if is_after(course.start or course.planned_on, date):
        # A late start is only the first that was heard of it.
        return course.start_inferred and course.ongoing
    if course.end:
        return not is_after(date, course.end)
    # Tablets are prescribed for a year at a time.
    gap = 2 * SAME_COURSE + SAME_START if course.ongoing and course.group != "chemotherapy" else SAME_COURSE
    return not is_after(date, course.last_seen, gap)


def _carry_out(course: Event, plan: Event) -> None:
    if plan.status != Status.REFUSED:
        course.planned_on, course.intent, course.doses = plan.planned_on, plan.intent, plan.doses
        course.quotes = plan.quotes
        if plan.start and not is_after(plan.start, course.first_seen):
            course.start, course.start_inferred = plan.start, True


def _go_on(course: Event, told: Told) -> None:
    says, was_over = told.mention.says, course.status == Status.STOPPED or bool(course.end)
    if told.began and (not course.start or course.start_inferred or is_after(course.start, told.began)):
        course.start, course.start_inferred = told.began, False
    elif told.began.startswith(course.start or "?") and not told.copied:
        course.start = told.began
    elif says == Says.NOW and not course.start and course.first_seen == told.on and not told.copied:
        course.start, course.start_inferred = told.on[:MONTH], True
    if told.copied and (was_over or says != Says.ONGOING):
        return
    if says != Says.EARLIER or course.first_seen == told.on or told.began or told.ended or course.ongoing:
        seen = course.last_seen
        add(course, told)
        # That it was had is no word that it still is, and a later line must be able to take its place.
        course.last_seen = seen if says == Says.EARLIER and course.group != "chemotherapy" else course.last_seen
    _add_dose(course, told)
    if course.status == Status.PRESCRIBED and says != Says.PRESCRIBED:
        course.status = Status.GIVEN
    if course.group == "operation":
        return
    if says == Says.EARLIER:
        course.end = told.ended or course.end
        # A history that is retold does not end what went on later.
        course.ongoing &= course.group != "chemotherapy" and not told.ended
    elif says in (Says.STOPPED, Says.HELD):
        course.status, course.ongoing = Status(says), says == Says.HELD
        course.end = (
            told.ended or course.end or (told.on[:MONTH] if says == Says.STOPPED and _was_going(course) else "")
        )
    elif was_over and says == Says.ONGOING and not is_after(course.end, told.on):
        course.status, course.ongoing, course.end = Status.GIVEN, True, ""
        course.chance = min(course.chance, CONTRADICTED)
    elif not was_over:
        course.ongoing = _is_drug(course) or says == Says.ONGOING
        course.status = Status.GIVEN if course.status == Status.HELD else course.status
    course.may_be_over = course.ongoing and (says == Says.EARLIER or told.mention.goes_on < GOES_ON)


def _was_going(course: Event) -> bool:
    """A stop that is first heard of with the drug itself may be long past."""
    return course.first_seen != course.last_seen


def _add_dose(event: Event, told: Told, planned: bool = False) -> None:
    mention = told.mention
    single = mention.coded and mention.says == Says.NOW and mention.group == "chemotherapy"
    if single or mention.dose or mention.cycles:
        event.doses.append(Dose(mention.dose, mention.cycles, told.on, planned, single))
