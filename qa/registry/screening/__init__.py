"""Screening patients for a trial: from pasted criteria to a person's recorded decision."""
