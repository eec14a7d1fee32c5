"""`run` and `bisect`: a user's command, with other frontends and backends than are installed."""
