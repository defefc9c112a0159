"""The relay: one message at a time walks a network, and each speaker states a fact."""
