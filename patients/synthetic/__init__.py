"""Made-up breast patients in the hospital export's shapes, with the truth for the 21 questions.

`cases` draws the facts, `truth` derives the answers from them, `chart` has them written up in one
language, and `cells` lays the entries out as the export does.
"""

from patients.synthetic.export import export_csv, labels_csv
from patients.synthetic.patient import LANGUAGES, SyntheticPatient, generate

__all__ = ["LANGUAGES", "SyntheticPatient", "export_csv", "generate", "labels_csv"]
