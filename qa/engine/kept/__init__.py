"""What is kept of records that were read earlier: their states in `memory` and on `disk`, and their `vectors`."""
