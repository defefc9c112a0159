"""The round loop, and the contracts that worlds, policies and interventions meet."""
