from django.dispatch import Signal

# Sent with `patient`, inside the transaction that adds documents to a record or takes some out.
record_changed = Signal()
