"""The entries from the relapse to the last visit."""

from patients.synthetic.metastatic.burden import burden
from patients.synthetic.metastatic.chart import Chart, Note
from patients.synthetic.metastatic.facts import Fact, Hold, Line, Scan, When, metastases, sign
from patients.synthetic.metastatic.notes import recap, visits
from patients.synthetic.metastatic.story import later


def write(chart: Chart) -> None:
    story = chart.story
    size = chart.voice.rng.randint(26, 44)
    _relapse(chart, size)
    _biopsy(chart)
    _genomics(chart)
    for number, line in enumerate(story.lines, 1):
        _decision(chart, line, number)
        visits.first_weeks(chart, line.course)
        visits.end_of_induction(chart, line.course)
        for scan in line.scans:
            _scan(chart, scan, size)
        _review(chart, line, number)
        if line.hold:
            _hold(chart, line, line.hold)
    for course in story.alongside:
        if course.end:
            visits.radiotherapy(chart, course, course.end)
        elif course.start.date != story.lines[0].decided:
            note = chart.note(course.start.date, "treatment")
            note.add("start.bone", course.facts, what=chart.voice.dosed(course.regimen))
    _last_visit(chart)


def _relapse(chart: Chart, size: int) -> None:
    story, sites = chart.story, chart.story.pathway.sites
    note = visits.visit(chart, later(story.relapsed, -9))
    note.add(f"symptom.{sites[-1]}")
    note.add("suspicion")
    report = chart.note(story.relapsed, "imaging")
    report.add("scan.technique")
    report.paragraph("findings")
    for site in sites:
        report.add(f"found.{site}")
    report.add("scan.size", lesion=chart.voice.say(f"lesion.{sites[0]}"), size=size)
    report.add("scan.incidental")
    report.paragraph("impression")
    report.add("scan.relapse", story.relapse, sites=chart.voice.metastases(sites))


def _biopsy(chart: Chart) -> None:
    story, pathway, voice = chart.story, chart.story.pathway, chart.voice
    report = chart.note(story.biopsied, "pathology")
    report.add("rebiopsy", metastases(story.relapsed, pathway.sites[0]), lesion=voice.say(f"lesion.{pathway.sites[0]}"))
    report.add(f"origin.{pathway.organ}")
    if (before := pathway.receptors) and (now := pathway.receptors_at_relapse):
        facts = now.facts(report.date)
        report.add("receptors", facts, **now.slots)
        for old, new in zip(before.facts(report.date), facts, strict=True):
            if old != new and new.name != "Ki-67":
                report.add(f"converted.{new.value}", [new], receptor=new.name)


def _genomics(chart: Chart) -> None:
    pathway = chart.story.pathway
    report = chart.note(later(chart.story.biopsied, 11), "genomics")
    report.add("panel")
    facts = {gene: Fact("result", gene, report.date, value=sign(bool(found))) for gene, found in pathway.genes.items()}
    for gene, variant in pathway.genes.items():
        if variant:
            report.add("variant", [facts.pop(gene)], gene=gene, variant=variant)
            if gene.startswith("BRCA"):
                report.add("germline")
    report.add("wild_type", facts.values(), genes=", ".join(facts))
    if pathway.organ == "colon":
        report.add("stable_microsatellites", [Fact("result", "MSI", report.date, value=sign(False))])
    if pathway.score:
        name, score = pathway.score
        report.add(f"score.{name}", [Fact("result", name, report.date, value=str(score))], score=score)


def _decision(chart: Chart, line: Line, number: int) -> None:
    story, pathway, voice = chart.story, chart.story.pathway, chart.voice
    note = visits.visit(chart, line.decided, 0.85)
    if number == 1:
        sites = voice.metastases(pathway.sites)
        note.add("relapse_told", story.relapse, sites=sites, start=When(story.relapsed))
        note.add("not_curable")
    else:
        _why_it_ends(note, story.lines[number - 2])
    visits.examine(chart, note)
    note.paragraph("plan")
    for course in story.courses:
        if course.end and course.end.date == note.date:
            visits.drugs(note, "stop", [fact for fact in course.facts if fact.end == note.date])
    for course in story.alongside:
        if course.start.date == note.date:
            note.add("start.backbone", course.facts, what=voice.dosed(course.regimen))
    if number == len(story.lines):
        visits.not_given(note, "refused", pathway.refused, "refused")
    if number == 2 and pathway.unfunded:
        visits.not_given(note, "plan.funding", pathway.unfunded)
        note = chart.note(later(note.date, 8), "call")
        visits.not_given(note, "unfunded", pathway.unfunded)
    note.add("plan.line", what=voice.regimen(line.course.regimen), line=voice.say(f"line.{number}"))


def _why_it_ends(note: Note, line: Line) -> None:
    if line.stopped_for == "toxicity":
        visits.side_effect(note, "intolerable", line.course.regimen.serious)
        return
    scan = line.scans[-1]
    note.add("progression_told", scan.facts[:1], start=When(scan.date))
    if scan.new_site:
        note.add("new_site", scan.facts[1:], sites=note.voice.metastases([scan.new_site]))


def _scan(chart: Chart, scan: Scan, size_at_relapse: int) -> None:
    story, voice = chart.story, chart.voice
    sites = story.pathway.sites
    previous = max([story.relapsed, *(s.date for line in story.lines for s in line.scans if s.date < scan.date)])
    now, before = (round(size_at_relapse * burden(story, day)) for day in (scan.date, previous))
    report = chart.note(scan.date, "imaging")
    report.add("scan.technique")
    report.add("scan.compared", previous=When(previous))
    report.paragraph("findings")
    report.add("scan.sizes", lesion=voice.say(f"lesion.{sites[0]}"), size=now, before=before)
    if "bone" in sites:
        report.add("scan.bones", metastases(story.relapsed, "bone"))
    report.add(f"found.{scan.new_site}" if scan.new_site else "scan.nothing_new")
    report.add("scan.incidental")
    report.paragraph("impression")
    report.add(f"scan.{scan.outcome}", scan.facts[:1])
    if scan.new_site:
        report.add("new_site", scan.facts[1:], sites=voice.metastases([scan.new_site]))


def _review(chart: Chart, line: Line, number: int) -> None:
    scan, shelved = line.scans[0], chart.story.pathway.shelved
    note = visits.visit(chart, later(scan.date, 5))
    note.add(f"told.{scan.outcome}", scan.facts, start=When(scan.date))
    visits.examine(chart, note)
    if number == 2:
        note.add("relative")
    note.paragraph("plan")
    visits.drugs(note, "continues", line.course.drugs_on(note.date))
    if number == 1 and shelved and shelved.form == "operation":
        visits.shelved_plan(chart, note, shelved)
    else:
        note.add("next_scan")


def _hold(chart: Chart, line: Line, hold: Hold) -> None:
    effect, held = line.course.regimen.serious, line.held_on(hold.start)
    note = chart.note(hold.start, "urgent")
    visits.side_effect(note, "serious", effect)
    note.add(f"care.{effect}")
    visits.drugs(note, "hold", held)
    if others := [fact for fact in line.course.drugs_on(hold.start) if fact not in held]:
        visits.drugs(note, "continues", others)
    if hold.resumed:
        note = visits.visit(chart, hold.resumed, 0.2)
        visits.side_effect(note, "resolved", effect, hold.start)
        visits.drugs(note, "resume", held)


def _last_visit(chart: Chart) -> None:
    story, line = chart.story, chart.story.lines[-1]
    day = story.last_day
    note = chart.note(day, "clinic")
    recap.summary(chart, note)
    recap.background(chart, note)
    note.paragraph("today")
    held = line.held_on(day)
    if story.next_line:
        _why_it_ends(note, line)
    elif held and line.hold:
        visits.side_effect(note, "improving", line.course.regimen.serious, line.hold.start)
    visits.examine(chart, note)
    note.paragraph("plan")
    if story.next_line:
        visits.drugs(note, "stop", [fact for fact in line.course.facts if fact.end == day])
        visits.not_given(note, "plan.next", story.next_line)
    elif held:
        visits.drugs(note, "still_held", held)
    if taking := [fact for course in story.courses for fact in course.drugs_on(day) if fact not in held]:
        visits.drugs(note, "continues", taking)
    note.add("see_soon" if held or story.next_line else "next_scan")
