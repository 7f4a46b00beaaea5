"""The course of a disease. Each entry is read once, by itself. Code then joins what all of them tell into events."""
