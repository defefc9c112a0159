"""Edge tables: a row for each message, or for each pair with a weight."""
