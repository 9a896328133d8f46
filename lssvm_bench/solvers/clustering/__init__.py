"""Mean shift clustering and neighbor searches."""
