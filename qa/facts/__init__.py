"""What holds for a patient now. Every page, export, cohort table and API route reads it through the resolver."""
