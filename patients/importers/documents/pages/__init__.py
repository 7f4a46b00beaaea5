"""From words at their places on a page, typed or scanned, to text."""
