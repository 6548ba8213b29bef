"""Every app's `ModelAdmin`, kept here because they call services of all the lower layers."""

from importlib import import_module
from pkgutil import iter_modules

for module in iter_modules(__path__):
    import_module(f"{__name__}.{module.name}")  # registers its models
