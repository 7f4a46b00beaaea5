from django.dispatch import Signal

# With `emergency`, which was revoked or found not justified.
emergency_taken_away = Signal()
