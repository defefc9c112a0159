"""Who may write to whom. An edge i → j lets i write to j."""

from swarmscope.engine.topologies.network import Network
from swarmscope.engine.topologies.topology import TOPOLOGIES, Topology, TopologySettings
