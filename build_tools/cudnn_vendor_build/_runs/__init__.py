"""Run a user's command with other frontends, backends and DSLs than are installed."""
