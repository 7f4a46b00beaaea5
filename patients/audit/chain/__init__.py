"""What makes the audit log evidence: signed rows in a chain, its head outside the database, and triggers."""
