class Refusal(Exception):
    """Something that was asked cannot be done. The message says why, and is fit to show."""
