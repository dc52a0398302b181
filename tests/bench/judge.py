"""`compile-score` as a module, which `import` cannot find by that name."""

import sys
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from typing import Any


def load_judge() -> Any:
    loader = SourceFileLoader("compile_score", str(Path(__file__).with_name("compile-score")))
    spec = spec_from_loader(loader.name, loader)
    assert spec
    sys.modules[loader.name] = module_from_spec(spec)
    loader.exec_module(sys.modules[loader.name])
    return sys.modules[loader.name]
