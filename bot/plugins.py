"""Loading what the operator added: Python and recipe files in the plugins folder, and entry points."""

import importlib.util
import logging
import sys
import traceback
from collections.abc import Collection
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from core.recipes.book import recipe_file
from core.registry import Registry

log = logging.getLogger(__name__)


def load_plugins(registry: Registry, folder: Path) -> None:
    files = [file for file in sorted(folder.glob("[!_.]*")) if file.suffix.lower() in (".py", ".toml")]
    plugins: list[EntryPoint | Path] = [*entry_points(group="kibitz.plugins"), *files]
    for plugin in plugins:
        try:
            registry.collect(_contents(plugin))
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = next((f" at line {each.lineno}" for each in frames if each.filename == str(plugin)), "")
            log.error("the plugin %s is skipped%s: %s: %s", plugin.name, line, type(error).__name__, error)
            log.debug("its traceback", exc_info=True)
        else:
            log.info("loaded the plugin %s", plugin.name)


def _contents(plugin: EntryPoint | Path) -> Collection[object]:
    if isinstance(plugin, EntryPoint):
        return vars(importlib.import_module(plugin.module)).values()
    if plugin.suffix.lower() == ".toml":
        return [recipe_file(plugin)]
    spec = importlib.util.spec_from_file_location(f"kibitz_plugin_{plugin.stem}", plugin)
    if not (spec and spec.loader):
        raise ImportError("a plugin's name must end in .py")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module).values()
