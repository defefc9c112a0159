"""The part of a report in which runs can be stepped through, read and searched."""

from swarmscope.render.explorer.selection import Explorer
