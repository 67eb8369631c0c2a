"""Giving a running bot plugins."""

from textwrap import dedent

IMPORTS = "import asyncio\nfrom dataclasses import replace\nfrom kibitz import *\n"


async def install(bot, files):
    folder = bot.settings.data_dir / "plugins"
    folder.mkdir(exist_ok=True)
    for name, source in files.items():
        (folder / name).write_bytes(source if isinstance(source, bytes) else source.encode())
    await bot.restart()


async def plug_in(bot, source):
    await install(bot, {"plugin.py": IMPORTS + dedent(source)})
