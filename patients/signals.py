from django.dispatch import Signal

# Sent with `patient`, inside the transaction that adds documents to a record or takes some out.
record_changed = Signal()
# Sent with `patient`, inside the transaction that erases them, before anything is deleted.
patient_erasing = Signal()
# Sent with `erasure` and `merged`, the opaque ids of those who went with the patient, as that transaction ends.
patient_erased = Signal()
# Sent after it, for what is held outside the database. A receiver that fails raises, and it is sent again later.
erased_wiping = Signal()
# Sent with `patient_id`, inside the transaction that lets an erased patient be imported again.
patient_readmitted = Signal()

# Sent with `user`, inside the transaction that logs it. The site's sign-in listens.
second_factor_reset = Signal()
# Asks who has set up a second factor, as the ids of users.
second_factors_wanted = Signal()
