"""Why agents choose whom they choose: list order, follower counts, names and types."""
