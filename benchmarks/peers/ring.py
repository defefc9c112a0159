"""The work that each engine is given: in every round, each agent reads one message, calls a model,
and writes to the next agent."""

import sys
import tempfile
import time

REPLY = '{"text": "I have nothing to add, so I pass this on to the next of us."}'


def prompt(agent, inbox):
    return f"You are agent {agent} of a ring. You were told: {inbox}\nReply with a JSON object."


def main(play):
    """Prints the CPU seconds of `play(agents, rounds, folder)`, after a small untimed job."""
    for size in ((4, 2), map(int, sys.argv[1:])):
        with tempfile.TemporaryDirectory() as folder:
            start = time.process_time()
            play(*size, folder)
            seconds = time.process_time() - start
    print(seconds)
