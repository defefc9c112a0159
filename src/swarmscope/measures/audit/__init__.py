"""What another system's log shows: who carries it, what breaks it, and what is waste."""
