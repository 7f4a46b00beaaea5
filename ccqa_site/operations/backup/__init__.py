"""Backups that any later release can restore, into either database. docs/backup.md describes the format."""
