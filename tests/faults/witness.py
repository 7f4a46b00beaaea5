"""Saves labels and reads documents through the pages, all through a fault, and keeps what was acknowledged."""

import itertools
import threading
from collections import Counter
from contextlib import contextmanager

from django.db.models import Count

from benchmarks.stack.visitor import Visitor
from patients.audit import SYSTEM
from patients.audit.chain.verifier import verify
from patients.models import AuditEvent, Document, User
from qa.review import projects
from qa.review.models import Project, Task

PAUSE_SECONDS = 0.4


class Witness:
    def __init__(self, site, patients, note):
        site.add_users(["reader"], "clinician")
        site.add_users(["annotator"], "annotator")
        people = [User.objects.get(username="annotator")]
        plan = projects.ProjectPlan("Drill", [each.public_id for each in patients], people, Project.Design.REPEAT, 30)
        questions = projects.create_project(SYSTEM, plan).questions
        tasks = Task.objects.filter(round=1).order_by("pk").values_list("public_id", "item__key")
        self._tasks = iter([(task, questions.question(key).all_options[0]) for task, key in tasks])
        self._documents = itertools.cycle(list(Document.objects.values_list("patient__public_id", "pk")))
        self._reader, self._annotator = (Visitor(site.url, name, note) for name in ("reader", "annotator"))
        self._reader.sign_in(site.password)
        self._annotator.sign_in(site.password)
        self.labels, self.reads = {}, Counter()

    @contextmanager
    def watching(self):
        stop = threading.Event()

        def keep_on():
            while not stop.wait(PAUSE_SECONDS):
                self._write()

        self._write()
        thread = threading.Thread(target=keep_on, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
        self._write()

    def _write(self):
        if found := next(self._tasks, None):
            task, value = found
            reply = self._annotator.request("Save a label", f"/annotation/{task}/", {"value": value})
            if reply.status == 302 and reply.text.startswith("/annotation/"):
                self.labels[task] = value
        patient, document = next(self._documents)
        if self._reader.request("Document", f"/patients/{patient}/documents/{document}/").status == 200:
            self.reads[str(document)] += 1

    def losses(self):
        """The database may hold more than was acknowledged, when a reply was cut off. Never less."""
        stored = dict(Task.objects.values_list("public_id", "value"))
        if lost := sum(stored[task] != value for task, value in self.labels.items()):
            yield f"{lost} acknowledged labels are not in the database."
        allowed = AuditEvent.objects.filter(allowed=True)
        reads = allowed.filter(username="reader", action="view_document").values_list("subject").annotate(Count("pk"))
        unlogged = (self.reads - Counter(dict(reads.order_by()))).total()
        unlogged += max(0, len(self.labels) - allowed.filter(username="annotator", action="save_label").count())
        if unlogged:
            yield f"{unlogged} acknowledged reads or labels have no audit row."
        yield from (f"The audit chain: {problem}" for problem in verify().problems)
