from patients.privacy.register import register_unexported
from patients.records.models import StoredOutline
from qa.chart.models import SentForm

register_unexported(StoredOutline, "It is made from the documents.")
register_unexported(SentForm, "It holds only a digest, by which a form that is sent twice is known.")
