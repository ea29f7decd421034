"""The agent runtime. Only `providers`, `servers` and `tools.web` need the extra `agent`."""
