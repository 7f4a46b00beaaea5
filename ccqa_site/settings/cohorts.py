"""Questions over an OMOP database."""
