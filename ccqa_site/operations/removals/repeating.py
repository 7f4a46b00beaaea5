"""Takes one thing away again, in a restored database. Nothing here gives a right."""

import datetime as dt
import secrets
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django_otp.plugins.otp_totp.models import TOTPDevice

from ccqa_site.api.models import Token
from ccqa_site.operations.backup import keys
from ccqa_site.operations.removals.lists import Entry
from ccqa_site.operations.removals.receivers import digest_of
from ccqa_site.operations.removals.recording import Kind, reference_to
from ccqa_site.signin import identities
from ccqa_site.signin.models import Identity, RecoveryCode
from patients import audit
from patients.access import emergencies
from patients.audit import Actor
from patients.duplicates.models import Merge
from patients.duplicates.unmerging import unmerge
from patients.models import Patient, User
from patients.privacy import erased, requests
from patients.privacy.erasure import erase_rows
from patients.privacy.models import Fingerprint, PrivacyRequest
from patients.privacy.readmission import readmit_patient
from patients.records import documents
from patients.roles import Role

REASON = "Repeated after a restore"


def _is_another(holder: Patient, known: dict[str, Any]) -> bool:
    """The identifier may have been given to someone else after the holder's import was undone."""
    if len({holder.issuer, known["issuer"]} - {""}) > 1:
        return True
    born = holder.birth_date and erased.born_digests(holder.identifier, holder.birth_date)
    return bool(born and known["born"] and known["born"] not in born)


class Repeater:
    def __init__(self, actor: Actor, entries: list[Entry], taken_at: dt.datetime) -> None:
        self._actor, self._taken_at = actor, taken_at
        self.counts: Counter[str] = Counter()
        # Those who cannot sign in until they are given a new password.
        self.locked_out: set[str] = set()
        # Those of them whose link to single sign-on was made, changed or removed.
        self.rebound: set[str] = set()
        # The keys of patients who were removed from a care unit.
        self.moved: set[int] = set()
        self.took_an_administrator = False
        self._withdrawals: Counter[tuple[str, str]] = Counter()
        for each in entries:
            if each.kind in (Kind.DOCUMENT, Kind.DOCUMENT_BACK):
                key = each.facts["patient"], each.facts["document"]
                # Putting back cancels an earlier withdrawal, never a later one.
                self._withdrawals[key] = max(0, self._withdrawals[key] + (1 if each.kind == Kind.DOCUMENT else -1))

    def repeat(self, entry: Entry) -> None:
        facts = dict(entry.facts)
        if "user" in facts:
            reference = facts.pop("user")
            user = User.objects.filter(pk=int(reference.split()[0])).first()
            if user is None or reference_to(user) != reference:
                return  # the account is younger than the backup
            facts["user"] = user
        if entry.kind == Kind.ERASURE:
            # An earlier one that the backup lacks is of another database that once used this home.
            facts["by_identifier"] = entry.at > self._taken_at
        if (step := self._steps.get(entry.kind)) and step(**facts):
            self.counts[entry.kind] += 1

    @cached_property
    def _steps(self) -> dict[str, Callable[..., Any]]:
        """Each gives whether it changed anything."""
        return {
            Kind.ERASURE: self._erase,
            Kind.READMISSION: self._readmit,
            Kind.ACCOUNT: self._disable,
            Kind.PASSWORD: self._end_password,
            Kind.SIGN_ON: self._end_sign_on,
            Kind.SECOND_FACTOR: self._end_second_factor,
            Kind.RECOVERY_CODES: self._end_recovery_codes,
            Kind.ROLE: self._take_role,
            Kind.MEMBER: self._leave_unit,
            Kind.TASK: self._revoke_task,
            Kind.TOKEN: self.revoke_token,
            Kind.REFUSAL: identities.doubt,
            Kind.EMERGENCY: self._bar_emergency,
            Kind.BACKUP_KEY: self._replace_key,
            Kind.UNIT_PATIENT: self._remove_from_unit,
            Kind.DOCUMENT: self._withdraw,
        }

    @cached_property
    def _by_fingerprint(self) -> dict[tuple[str, str], list[Patient]]:
        found = defaultdict(list)
        for patient in Patient.objects.only("public_id", "source", "issuer", "identifier", "birth_date"):
            for digest in erased.digests(patient.identifier):
                found[patient.source, digest].append(patient)
        return found

    def _erase(self, patient: str, merged: list[str], fingerprints: list[dict[str, Any]], by_identifier: bool) -> bool:
        ids = set(map(UUID, [patient, *merged]))
        for known in fingerprints:
            if known["own"] and by_identifier:  # an import that was undone and repeated gave them another id
                holders = self._by_fingerprint.get((known["source"], known["digest"]), [])
                ids.update(each.public_id for each in holders if not _is_another(each, known))
        self._part_from_others(ids)
        found = Patient.objects.filter(public_id__in=ids, merged_into=None).values_list("public_id", flat=True)
        # The one that the entry names goes last: its readmission covers only the erasures before it.
        for each in sorted(found, key=lambda public_id: public_id == UUID(patient)):
            erase_rows(self._actor, each, REASON)
        erasure = erased.erasures().filter(patient_id=patient).first() or requests.note(
            self._actor, PrivacyRequest.Kind.ERASURE, UUID(patient), REASON, {}
        )
        for facts in fingerprints:  # the backup may have known fewer of their identifiers
            Fingerprint.objects.get_or_create(erasure=erasure, **facts)
        return True

    def _part_from_others(self, ids: set[UUID]) -> None:
        """A merge with someone who was not erased has been undone since. It would take them along."""
        in_force = Merge.objects.filter(undone_at=None).select_related("kept", "other").order_by("-pk")
        for merge in in_force.filter(Q(kept__public_id__in=ids) ^ Q(other__public_id__in=ids)):
            unmerge(self._actor, merge.kept.public_id, merge.other.public_id, REASON)

    def _readmit(self, patient: str) -> bool:
        return bool(readmit_patient(self._actor, UUID(patient), REASON))

    def _disable(self, user: User) -> bool:
        if not user.is_active:
            return False
        self.took_an_administrator |= Role.ADMINISTRATOR in user.roles
        user.is_active = False
        user.save(update_fields=["is_active"])
        return self._logged("disable_user", user)

    def _end_password(self, user: User, even_if_none: bool = False) -> bool:
        """The newer one is not on the list, so it becomes one that nobody knows."""
        if user.username in self.locked_out or not (user.has_usable_password() or even_if_none):
            return False
        user.set_password(secrets.token_urlsafe(32))
        user.save(update_fields=["password"])
        self.locked_out.add(user.username)
        return self._logged("reset_password", user)

    def _end_sign_on(self, user: User) -> bool:
        if unbound := bool(Identity.objects.filter(user=user).delete()[0]):
            self._logged("unbind_identity", user)
        changed = self._end_password(user, even_if_none=unbound) or unbound
        if settings.CCQA_OIDC and user.username in self.locked_out:
            self.rebound.add(user.username)
        return changed

    def _end_second_factor(self, user: User) -> bool:
        if not TOTPDevice.objects.filter(user=user, confirmed=True).delete()[0]:
            return False
        RecoveryCode.objects.filter(user=user).delete()
        self._end_password(user)  # or it alone would now let in someone who has set up another app
        return self._logged("reset_second_factor", user)

    def _end_recovery_codes(self, user: User) -> bool:
        return bool(RecoveryCode.objects.filter(user=user).delete()[0]) and self._logged("end_recovery_codes", user)

    def _take_role(self, user: User, role: str) -> bool:
        if not (group := user.groups.filter(name=role).first()):
            return False
        self.took_an_administrator |= role == Role.ADMINISTRATOR
        user.groups.remove(group)
        return self._logged("take_role", user, role)

    def _leave_unit(self, user: User, unit: int) -> bool:
        if not (found := user.units.filter(pk=unit).first()):
            return False
        user.units.remove(found)
        return self._logged("leave_unit", user, found.name)

    def _revoke_task(self, user: User, task: str) -> bool:
        patients = list(user.grants.filter(task=task).values_list("patient__public_id", flat=True))
        user.grants.filter(task=task).delete()
        audit.record_each(self._actor, "revoke_task", patients, subject=f"{user.username[:60]}: {task}")
        return bool(patients)

    def revoke_token(self, token: str) -> bool:
        if not (found := Token.objects.filter(public_id=token, revoked_at=None).first()):
            return False
        found.revoked_at = timezone.now()
        found.save(update_fields=["revoked_at"])
        audit.record(self._actor, "revoke_token", subject=f"token {token} of {found.user.username}")
        return True

    def _bar_emergency(self, user: User, patient: str) -> bool:
        found = Patient.objects.filter(public_id=patient).first()
        return found is not None and emergencies.take_away(self._actor, user, found, REASON)

    def _replace_key(self, key: str) -> bool:
        """By a new one. Whoever can write to a list must not choose for whom backups are encrypted."""
        if not ((current := keys.current()) and current.public == key):
            return False
        transaction.on_commit(partial(keys.renew, self._actor), robust=True)
        return True

    def _remove_from_unit(self, patient: str, unit: int) -> bool:
        if not (found := Patient.objects.filter(public_id=patient, units=unit).first()):
            return False
        self.moved.add(found.pk)
        found.units.remove(left := found.units.get(pk=unit))
        audit.record(self._actor, "remove_from_unit", found.public_id, subject=left.name)
        return True

    def _withdraw(self, patient: str, document: str) -> bool:
        found = Patient.objects.filter(public_id=patient, merged_into=None).first()
        if found is None or self._withdrawals[patient, document] <= 0:
            return False
        self._withdrawals[patient, document] -= 1
        secret_keys = (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS)
        for each in found.documents.filter(until_version=None).only("date", "text").order_by("pk"):
            if any(digest_of(each, key) == document for key in secret_keys):
                return bool(documents.withdraw(self._actor, found.public_id, each.pk, REASON))
        return False

    def _logged(self, action: str, user: User, detail: str = "") -> bool:
        audit.record(self._actor, action, subject=f"{user.username[:60]}: {detail}" if detail else user.username)
        return True
