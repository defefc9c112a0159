"""The command line: argument parsing, and nothing else."""

from swarmscope.cli.app import main
