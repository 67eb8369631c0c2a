"""Time zones as people type them."""

import re
import unicodedata
from functools import cache
from zoneinfo import available_timezones

_OFFSET = re.compile(r"(?:utc|gmt)?([+-])0?(\d{1,2})(?::?00)?")


def zone_named(typed: str) -> str | None:
    """The IANA name for "europe/berlin", "New York" or "UTC+8"."""
    name = "_".join(unicodedata.normalize("NFKC", typed).lower().split())
    if name == "utc":
        return "UTC"
    if offset := _OFFSET.fullmatch(name.replace("_", "")):
        name = f"etc/gmt{'-' if offset[1] == '+' else '+'}{offset[2]}"  # These names have the sign reversed.
    return _zones().get(name)


@cache
def _zones() -> dict[str, str]:
    zones = sorted(available_timezones() - {"localtime", "Factory"})
    cities = {zone.rpartition("/")[2].lower(): zone for zone in zones if not zone.startswith("Etc/")}
    aliases = dict.fromkeys(("beijing", "北京", "北京时间", "上海", "中国"), "Asia/Shanghai")
    # People who write EST in July mean New York's time, not the fixed offset of that name. CST is left
    # out, being China's as well as Chicago's.
    for letter, city in (("e", "New_York"), ("m", "Denver"), ("p", "Los_Angeles")):
        aliases |= dict.fromkeys((f"{letter}st", f"{letter}dt", f"{letter}t"), f"America/{city}")
    return cities | {zone.lower(): zone for zone in zones} | aliases
