"""Playing a study's plan, on this machine or on workers."""
