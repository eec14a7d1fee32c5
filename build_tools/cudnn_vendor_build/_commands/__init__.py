"""The subcommands that do more than call one step."""
