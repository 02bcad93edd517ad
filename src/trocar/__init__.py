"""Surgical video to labels, and labels to models that write instructions and follow instruments.

The public functions are listed in `__init__.pyi`. Each is imported when it is first used, so that
`import trocar` is quick and needs no torch.
"""

import lazy_loader

__version__ = "0.2.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
