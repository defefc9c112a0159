"""The built-in worlds."""

from swarmscope.engine.contracts import World
from swarmscope.worlds.relay.world import Relay

WORLDS: dict[str, type[World]] = {world.name: world for world in (Relay,)}
