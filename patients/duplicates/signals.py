from django.dispatch import Signal

# Sent with `documents`, which an undone merge left in other records, as the patient whom they are about is erased.
copies_erasing = Signal()
