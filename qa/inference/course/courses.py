"""Joins all that is told of one treatment into its courses, and the plans that have not been carried out."""

from collections.abc import Sequence

from qa.catalog.partial_dates import MONTH, YEAR, is_after, is_near
from qa.inference.course.events import ALONGSIDE, NO_DRUGS, TAKEN, Dose, Event, Says, Status, Told
from qa.inference.course.joining import SAME_COURSE, SAME_OPERATION, SAME_START, SAME_TABLETS, add, new_event
from qa.inference.course.matching import course_of, place_of
from qa.inference.course.ordering import in_order

# Of a drug that is said to go on after it was said to be stopped.
CONTRADICTED = 0.5
# What the model must give a passage for it to begin a course, and to leave no doubt of a drug.
BEGINS, GOES_ON = 0.6, 0.8
_UNDONE = {Says.PLANNED: Status.PLANNED, Says.REFUSED: Status.REFUSED, Says.UNCLEAR: Status.UNCLEAR}


def courses_of(told: Sequence[Told]) -> list[Event]:
    """`told` is of one name, in the record's order."""
    courses: list[Event] = []
    plan: Event | None = None
    for each in in_order(told):
        if each.mention.says in _UNDONE:
            plan = _planned(plan, each, courses)
        elif course := course_of(each, courses):
            _go_on(course, each)
        elif each.copied:
            continue
        elif each.mention.chance < BEGINS and not (each.repeated and courses):
            # A plan is easily taken for a start, so a doubtful passage begins no course.
            plan = _planned(plan, each.saying(says=Says.UNCLEAR), courses)
        else:
            course = _begin(each, courses)
            if plan and course is courses[-1] and _may_be_planned(each, plan):
                _carry_out(course, plan)
                plan = None
            _go_on(course, each, is_first=True)
        for former in [course for course in courses if course.ongoing][:-1]:
            _give_way(former)
    return [*courses, *filter(None, [plan])]


def undate_late_stops(courses: Sequence[Event]) -> None:
    """ "She progressed on letrozole", told when the next drug has long begun, does not date the stop."""
    starts = [each.start for each in courses if each.status in TAKEN and each.group not in (*NO_DRUGS, *ALONGSIDE)]
    for course in courses:
        since = (start for start in starts if is_after(start, course.stopped_after))
        if course.group not in ALONGSIDE and any(is_after(course.end, start, SAME_START) for start in since):
            course.end = ""


def end_forgotten(courses: Sequence[Event], last_entry: str) -> None:
    """Chemotherapy does not go on for over a year with no word of it."""
    for course in courses:
        if course.group == "chemotherapy" and is_after(last_entry, course.last_seen, SAME_TABLETS):
            _give_way(course)


def _begin(told: Told, courses: list[Event]) -> Event:
    course = new_event(told, Status.PRESCRIBED if told.mention.says == Says.PRESCRIBED else Status.GIVEN)
    at = place_of(told, courses)
    courses.insert(at, course)
    if at:
        _give_way(courses[at - 1])
    return course


def _give_way(course: Event) -> None:
    """It is over, and nobody has said when."""
    course.ongoing = course.may_be_over = False
    course.status = Status.GIVEN if course.status == Status.HELD else course.status


def _may_be_planned(told: Told, plan: Event) -> bool:
    return not is_after(plan.planned_on, told.began or told.ended) and not is_after(plan.start, told.ended)


def _planned(plan: Event | None, told: Told, courses: Sequence[Event]) -> Event | None:
    status, last = _UNDONE[told.mention.says], courses[-1] if courses else None
    if told.copied or (status == Status.UNCLEAR and (plan or last)):
        return plan
    # The next cycle of what is being given, or the reason for the operation that the entry reports.
    if last and status == Status.PLANNED and _is_under_way(last, told):
        return plan
    if last and last.ongoing and status == Status.REFUSED:
        add(last, told)
        # Beside a word that it goes on, the refusal may be an old one.
        last.may_be_over = last.last_going == told.on
        if not last.may_be_over:
            _stop(last, told, last.last_seen)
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


def _carry_out(course: Event, plan: Event) -> None:
    if plan.status != Status.REFUSED:
        course.planned_on, course.intent, course.doses = plan.planned_on, plan.intent, plan.doses
        course.quotes = plan.quotes
        if plan.start and not is_after(plan.start, course.first_seen):
            course.start, course.start_inferred = plan.start, True


def _go_on(course: Event, told: Told, is_first: bool = False) -> None:
    says, seen = told.mention.says, course.last_seen
    _date_start(course, told)
    if told.copied and (_is_over(course) or course.status == Status.HELD or says != Says.ONGOING):
        return
    is_old_start = says == Says.NOW and is_after(told.on, told.began, SAME_START)
    if says != Says.EARLIER or course.first_seen == told.on or told.began or told.ended or course.ongoing:
        add(course, told)
    # That it was had is no word that it still is, and a later line must be able to take its place.
    if is_old_start or (says == Says.EARLIER and course.group != "chemotherapy"):
        course.last_seen = seen
    _add_dose(course, told)
    if course.status == Status.PRESCRIBED and says != Says.PRESCRIBED:
        course.status = Status.GIVEN
    if course.group == "operation" or (is_old_start and not is_first):
        return
    if says == Says.EARLIER:
        course.end = told.ended or course.end
        # A history that is retold does not end what went on later.
        course.ongoing &= course.group != "chemotherapy" and not told.ended
    elif says == Says.STOPPED:
        # A stop that is first heard of with the drug itself, or long after its last cycle, may be long past.
        is_late = course.group == "chemotherapy" and is_after(told.on, seen, SAME_COURSE)
        _stop(course, told, "" if is_late or course.first_seen == told.on else seen)
    elif says == Says.HELD:
        _hold(course, told)
    else:
        _give(course, told, told.began if is_old_start else told.on)
    is_history = is_old_start or says == Says.EARLIER or is_after(told.on, told.ended, SAME_COURSE)
    is_doubted = is_history or told.mention.goes_on < GOES_ON
    course.may_be_over = course.ongoing and is_doubted


def _date_start(course: Event, told: Told) -> None:
    is_vaguer = len(told.began) == YEAR < len(course.start) and course.start.startswith(told.began)
    if is_vaguer or is_after(told.began, course.end):
        return
    if told.began and (not course.start or course.start_inferred or is_after(course.start, told.began)):
        course.start, course.start_inferred = told.began, False
    elif told.copied:
        return
    elif told.began.startswith(course.start or "?"):
        course.start = told.began
    elif told.mention.says == Says.NOW and not course.start and course.first_seen == told.on:
        course.start, course.start_inferred = told.on[:MONTH], True


def _is_over(course: Event) -> bool:
    return course.status == Status.STOPPED or bool(course.end)


def _stop(course: Event, told: Told, going_on: str) -> None:
    is_news = course.status != Status.STOPPED
    if told.ended:
        course.end, course.stopped_after = told.ended, ""
    elif going_on and is_news and not course.end:
        course.end, course.stopped_after = told.on[:MONTH], going_on
    if is_news or told.ended:
        course.last_going = told.ended or told.on
    course.status, course.ongoing = Status.STOPPED, False


def _hold(course: Event, told: Told) -> None:
    """A pause is no end, and one that is recalled does not undo the stop that followed it."""
    if not _is_over(course):
        course.status, course.ongoing = Status.HELD, True
        course.last_going = course.last_going if told.repeated else told.on


def _give(course: Event, told: Told, on: str) -> None:
    if _is_over(course):
        # A stop in an entry with no date may have come before this start, or after it.
        is_again = told.mention.says == Says.ONGOING or not (course.last_going or course.end)
        if not is_again or is_after(course.end, told.on):
            return
        course.status, course.end, course.chance = Status.GIVEN, "", min(course.chance, CONTRADICTED)
        course.stopped_after = ""
    course.ongoing = course.group not in NO_DRUGS or told.mention.says == Says.ONGOING
    course.status = Status.GIVEN if course.status == Status.HELD else course.status
    if not told.repeated:
        course.last_going = max(course.last_going, on)


def _add_dose(event: Event, told: Told, planned: bool = False) -> None:
    mention = told.mention
    single = mention.coded and mention.says == Says.NOW and mention.group == "chemotherapy"
    final = mention.says in (Says.EARLIER, Says.STOPPED)
    if single or mention.dose or mention.cycles or mention.uneven:
        event.doses.append(Dose(mention.dose, mention.cycles, told.on, planned, single, final, mention.uneven))
