"""Loading plugins: Python files in the plugins folder, and installed `kibitz.plugins` entry points."""

import importlib.util
import logging
import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from core.registry import Registry

log = logging.getLogger(__name__)


def load_plugins(registry: Registry, folder: Path) -> None:
    loaders: dict[str, Callable[[], ModuleType]] = {
        **{point.name: point.load for point in entry_points(group="kibitz.plugins")},
        **{file.name: partial(_import, file) for file in sorted(folder.glob("[!_.]*.py"))},
    }
    for name, load in loaders.items():
        try:
            registry.collect(load())
        except (Exception, SystemExit) as error:
            log.error("the plugin %s is skipped: %s: %s", name, type(error).__name__, error)
            log.debug("its traceback", exc_info=True)
        else:
            log.info("loaded the plugin %s", name)


def _import(file: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"kibitz_plugin_{file.stem}", file)
    assert spec
    assert spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
