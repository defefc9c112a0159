"""Why agents choose whom they choose: list order, follower counts and names."""
