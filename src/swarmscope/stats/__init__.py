"""Arrays in, numbers out. Nothing here knows about logs, agents or worlds."""
