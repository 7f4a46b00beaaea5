"""Sets the users going on a site that is installed, and gathers what they saw and what it cost."""

import math
import os
import platform
import sys
import threading
import time
from argparse import Namespace
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from random import Random
from typing import Any

from django.db import connection

from benchmarks.load.clinician import ANSWER_PATIENCE_SECONDS, Clinician, Visit
from benchmarks.load.usage import Usage
from benchmarks.stack.records import add_patients
from benchmarks.stack.site import Site
from benchmarks.stack.visitor import Reply, Visitor, is_answer
from patients.audit.chain.verifier import verify
from patients.models import AuditEvent, Patient
from qa.answers.models import Answer, Job
from qa.answers.sets import current_set
from qa.engine import machine

QUESTIONS_A_CHART = 5
# Read before the users come, and without opening the chart, which would have them read ahead.
COLD_READS = 4
FREE_QUESTIONS = ("How large was the tumour?", "Were the margins clear?", "What did the biopsy show?")
SIGN_INS_AT_ONCE = 4


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def measure(site: Site, options: Namespace) -> dict[str, Any]:
    replies: list[Reply] = []
    shares = [len(range(user, options.questions, options.users)) for user in range(options.users)]
    patients = add_patients(
        COLD_READS + sum(math.ceil(each / QUESTIONS_A_CHART) for each in shares), options.characters
    )
    names = [f"user{number}" for number in range(options.users)]
    site.add_users(names, "clinician")
    site.wait_for_workers()

    say(f"Signing in {len(names)} users.")
    visitors = [Visitor(site.url, name, lambda reply: replies.append(replace(reply, text=""))) for name in names]
    with ThreadPoolExecutor(SIGN_INS_AT_ONCE) as pool:
        list(pool.map(lambda visitor: visitor.sign_in(site.password), visitors))
    sign_ins = len(replies)
    read_seconds = [_cold_read(visitors[0], patients.pop()) for _ in range(COLD_READS)]
    del replies[sign_ins:]

    clinicians = [
        Clinician(visitor, _visits(patients, share), options.think)
        for visitor, share in zip(visitors, shares, strict=True)
    ]
    servers = {"web": site.web, **{host.name: host for host in site.workers}}
    servers |= {"PostgreSQL": site.postgres, "Redis": site.redis}
    usage = Usage({name: server.process.pid for name, server in servers.items()})
    size, audit_rows, started = _database_bytes(), AuditEvent.objects.count(), time.monotonic()
    _hold(clinicians, usage, options.questions)
    seconds, cpu_seconds = time.monotonic() - started, usage.cpu_seconds()

    waits = {job: wait for each in clinicians for job, wait in each.waits.items()}
    answers = list(Answer.objects.filter(job__public_id__in=waits).select_related("job"))
    pages = defaultdict(list)
    for reply in replies:
        pages[reply.page].append(reply.seconds)
    return {
        "machine": f"{machine.processor()}, {machine.cores()} cores, {platform.system()}",
        "model": f"{site.model.name} {site.model.quant}",
        "threads": int(os.environ["CCQA_THREADS"]),
        "users": options.users,
        "workers": options.workers,
        "questions": options.questions,
        "think_seconds": options.think,
        "seconds": seconds,
        "errors": dict(Counter(_errors(site, clinicians, replies, options.questions - len(answers)))),
        "pages": pages,
        "requests": len(replies) - sign_ins,
        "waits": [waits[str(each.job.public_id)] for each in answers],
        "service_seconds": [each.timings.get("read_seconds", 0) + _answering(each) for each in answers],
        "answer_seconds": [_answering(each) for each in answers],
        "read_seconds": read_seconds,
        "record_tokens": [each.record_tokens for each in answers if each.record_tokens],
        "answers_by_worker": sorted(Counter(each.job.worker for each in answers).values()),
        "cpu_seconds": cpu_seconds,
        "peak_bytes": usage.peak_bytes,
        "database_bytes": _database_bytes() - size,
        "audit_rows": AuditEvent.objects.count() - audit_rows,
    }


def _cold_read(visitor: Visitor, patient: Patient) -> float:
    job_id, card = visitor.ask(patient.public_id, "CQ3")
    if not is_answer(visitor.await_card(card, ANSWER_PATIENCE_SECONDS)):
        failure = Job.objects.filter(public_id=job_id).values_list("failure", flat=True).first()
        raise RuntimeError(f"A first question got no answer. {failure or ''}")
    return Answer.objects.get(job__public_id=job_id).timings["read_seconds"]


def _visits(patients: list[Patient], questions: int) -> list[Visit]:
    """No question is put twice about a record, since its answer would be repeated without the model."""
    visits = []
    for start in range(0, questions, QUESTIONS_A_CHART):
        patient = patients.pop()
        random = Random(patient.identifier)
        asked = [*random.sample(list(current_set().questions), QUESTIONS_A_CHART - 1), random.choice(FREE_QUESTIONS)]
        random.shuffle(asked)
        document = patient.documents.earliest("pk").pk
        visits.append(Visit(str(patient.public_id), patient.identifier, document, asked[: questions - start]))
    return visits


def _hold(clinicians: list[Clinician], usage: Usage, questions: int) -> None:
    over, told = threading.Event(), 0.0
    for each in clinicians:
        threading.Thread(target=each.work, args=(over,), daemon=True).start()
    while not all(each.asked_all.is_set() for each in clinicians):
        usage.sample()
        if time.monotonic() > told + 30:
            say(f"{sum(len(each.waits) for each in clinicians)} of {questions} questions are answered.")
            told = time.monotonic()
        time.sleep(2)
    over.set()


def _answering(answer: Answer) -> float:
    return answer.timings.get("answer_seconds", 0)


def _database_bytes() -> int:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_database_size(current_database())")
        return cursor.fetchone()[0]


def _errors(site: Site, clinicians: list[Clinician], replies: list[Reply], missing: int) -> list[str]:
    errors = [error for each in clinicians for error in each.errors]
    for reply in replies:
        if reply.status not in ((302,) if reply.page == "Sign in" else (200, 204)):
            errors.append(f"{reply.page} gave the status {reply.status}.")
    errors += ["A question has no answer in the database."] * missing
    errors += ["A job was taken from its worker."] * Job.objects.filter(crashes__gt=0).count()
    for host in (site.web, *site.workers):
        errors += [f"{host.name} logged: {line[24:]}" for line in host.said().splitlines() if " ERROR " in line]
    return errors + [f"The audit chain: {problem}" for problem in verify().problems]
