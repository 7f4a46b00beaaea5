"""The overview of a patient: the course of the disease, as an oncologist needs it before a visit."""
