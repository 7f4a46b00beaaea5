"""Which of a treatment's courses a passage tells of."""

from collections.abc import Sequence

from qa.catalog.partial_dates import is_after, is_near
from qa.inference.course.events import NO_DRUGS, Event, Says, Status, Told
from qa.inference.course.joining import SAME_COURSE, SAME_OPERATION, SAME_START, SAME_TABLETS

# What the model must give a passage with no date for it to repeat an operation.
REPEATS = 0.85
_STARTS, _OVER = (Says.NOW, Says.PRESCRIBED), (Says.EARLIER, Says.STOPPED)


def course_of(told: Told, courses: Sequence[Event]) -> Event | None:
    """None if it is a new one. `courses` are in the order of time. History with no date belongs to the latest."""
    mention = told.mention
    courses = [each for each in courses if not _differ(each.regimen, mention.regimen)]
    if not courses or (told.anew and courses[-1].status == Status.STOPPED):
        return None
    last = courses[-1]
    if last.group == "operation" and not told.began and mention.chance < REPEATS:
        return last
    if last.group == "radiotherapy" and not told.began and mention.dose and not told.copied:
        known = next((each for each in courses if _has_dose(each, mention.dose)), None)
        if known or (last.doses and is_after(told.on, last.last_seen, SAME_COURSE)):
            return known
    if date := told.began or (told.on if mention.says in _STARTS and not told.copied else ""):
        holding = (each for each in reversed(courses) if _holds(each, told, date))
        undated = (each for each in courses if told.began and _lacks_date(each, date))
        return next(holding, None) or next(undated, None)
    if told.ended:
        return next((each for each in reversed(courses) if _may_end(each, told.ended)), None)
    if mention.says in _OVER and mention.intent:
        return next((each for each in reversed(courses) if each.intent == mention.intent), last)
    return None if _is_resumed(last, told) else last


def place_of(told: Told, courses: Sequence[Event]) -> int:
    """Where a new course goes. History may be told long after what followed it."""
    if date := told.began or told.ended:
        known = (each.by if each.ongoing else each.start or each.end for each in courses)
        return next((at for at, own in enumerate(known) if is_after(own, date)), len(courses))
    return len(courses) - bool(courses and courses[-1].ongoing and told.mention.says in _OVER)


def _differ(regimen: str, other: str) -> bool:
    """FOLFOX and FOLFIRI are two courses of fluorouracil. EC and EC-D are one of epirubicin."""
    one, two = set(regimen.split("+")), set(other.split("+"))
    return bool(regimen and other) and not (one <= two or two <= one)


def _has_dose(course: Event, dose: str) -> bool:
    return any(each.amount.replace(" ", "") == dose.replace(" ", "") for each in course.doses)


def _lacks_date(course: Event, date: str) -> bool:
    return not (course.start or course.ongoing or is_after(date, course.end or course.first_seen))


def _holds(course: Event, told: Told, date: str) -> bool:
    if course.group in NO_DRUGS:
        return is_near(course.by, date, SAME_OPERATION if course.group == "operation" else SAME_START)
    if course.status == Status.STOPPED and told.mention.says in _STARTS and is_after(date, course.last_going):
        return False
    if is_near(course.start, date, SAME_START):
        return True
    if course.ongoing and (course.start_inferred or not course.start) and is_after(course.by, date):
        # A late start is only the first that was heard of it, unless the passage tells of something long over.
        is_had = told.mention.says == Says.EARLIER and course.group == "chemotherapy"
        is_own = course.start_inferred or not is_after(course.planned_on, date)
        return is_own and not is_after(course.by, told.ended or date * is_had, SAME_COURSE)
    if is_after(course.start or course.planned_on, date):
        return False
    if course.end:
        return not is_after(date, course.end)
    gap = SAME_TABLETS if course.ongoing and course.group != "chemotherapy" else SAME_COURSE
    is_going = course.ongoing and not course.may_be_over
    return not is_after(date, course.last_seen if is_going else _last_given(course) or course.last_seen, gap)


def _may_end(course: Event, date: str) -> bool:
    is_later = is_after(course.start, date) or (course.ongoing and is_after(course.by, date, SAME_COURSE))
    return not is_later and not is_after(date, course.end, SAME_COURSE)


def _is_resumed(course: Event, told: Told) -> bool:
    if told.mention.says != Says.ONGOING or told.repeated:
        return False
    if course.ongoing:
        return course.group == "chemotherapy" and is_after(told.on, course.last_seen, SAME_TABLETS)
    if not (course.status == Status.STOPPED or course.end or course.group in ("chemotherapy", *NO_DRUGS)):
        return False
    return is_after(told.on, course.end or _last_given(course) or course.first_seen, SAME_COURSE)


def _last_given(course: Event) -> str:
    return course.last_going or course.start
