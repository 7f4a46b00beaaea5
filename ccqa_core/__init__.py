"""What any part may use, and knows nothing of patients or models."""
