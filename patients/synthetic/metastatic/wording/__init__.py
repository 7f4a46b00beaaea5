"""The phrases, one file a language, written as for `patients.synthetic.wording`.

A phrase names a treatment, a finding or a side effect of the patient's only where its caller passes the fact.
"""
