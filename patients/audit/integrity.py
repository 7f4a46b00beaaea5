"""Checking the audit log, as something that a person does and that is logged."""

from collections.abc import Sequence

from patients import access, audit
from patients.audit import SYSTEM, Actor
from patients.audit.chain import anchor, log_writer, verifier
from patients.audit.chain.signatures import Head
from patients.roles import OVERSEES

VERIFY = "verify_audit_log"


def check(actor: Actor, kept_heads: Sequence[Head] = (), newest: int | None = None) -> verifier.Verdict:
    access.require_role(actor, OVERSEES, VERIFY)
    verdict = verifier.verify(kept_heads, newest)
    audit.record(actor, VERIFY, subject=f"{verdict.rows} rows, {verdict.problem_count} problems")
    return verdict


def reset_head() -> Head | None:
    """After the database was put back to an earlier time on purpose. The log keeps the head that was given up."""
    lost = anchor.read()
    audit.record(SYSTEM, "reset_audit_head", subject=lost or "")
    anchor.forget()
    anchor.advance(log_writer.head())
    return lost
