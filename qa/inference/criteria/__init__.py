"""Whether a trial's criterion is true of a patient: by the model's reading, or computed from facts."""
