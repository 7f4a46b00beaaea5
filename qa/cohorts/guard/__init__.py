"""Checks an untrusted SELECT, and runs it in a process of its own. No Django."""
