"""Care units that earlier releases gave a whole record, unlogged, when one of their members imported a note."""
