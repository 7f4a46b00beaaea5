"""Made-up histories of metastatic cancer over many years, with their true events.

`pathways` draws a cancer and its treatments, `story` dates them, `notes` writes them up in one language,
and `chart` adds up what the notes have stated.
"""

from patients.synthetic.metastatic.export import records_csv, truth_jsonl
from patients.synthetic.metastatic.patient import MetastaticPatient, Row, demo_rows, generate

__all__ = ["MetastaticPatient", "Row", "demo_rows", "generate", "records_csv", "truth_jsonl"]
