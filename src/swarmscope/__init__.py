"""A test bench for the social dynamics of LLM multi-agent systems.

The names in `__all__`, and `swarmscope.testing`, are the public interface. All else may change.
"""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported on first use, so that `--help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
