"""A module for each subcommand of `ccqa cohorts`, with `add_arguments(parser)` and `run(options, say)`."""
