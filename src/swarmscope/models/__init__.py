"""Talking to language models: providers, the call journal, retries and spending."""
