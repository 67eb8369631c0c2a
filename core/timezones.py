"""Time zones as people type them."""

import re
import unicodedata
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

_OFFSET = re.compile(r"(?:utc|gmt)?([+-])0?(\d{1,2}?)(?::?(00|30|45))?")
# No zone is named for these offsets, but these places keep them all year.
_ODD_OFFSETS = {
    "+3:30": "Asia/Tehran",
    "+4:30": "Asia/Kabul",
    "+5:30": "Asia/Kolkata",
    "+5:45": "Asia/Kathmandu",
    "+6:30": "Asia/Yangon",
    "+9:30": "Australia/Darwin",
}
_REVERSED = str.maketrans("+-", "-+")  # Etc/GMT-8 is eight hours ahead.


def zone_named(typed: str) -> str | None:
    """The IANA name for "europe/berlin", "São Paulo" or "UTC+8"."""
    letters = unicodedata.normalize("NFKD", typed.replace("\N{MINUS SIGN}", "-")).lower()
    name = "_".join("".join(each for each in letters if not unicodedata.combining(each)).split())
    if name == "utc":
        return "UTC"
    if offset := _OFFSET.fullmatch(name.replace("_", "")):
        sign, hours, minutes = offset.groups("00")
        if minutes != "00":
            return _ODD_OFFSETS.get(f"{sign}{hours}:{minutes}")
        name = f"etc/gmt{sign.translate(_REVERSED)}{hours}"
    return _zones().get(name)


def zone_label(zone: ZoneInfo) -> str:
    """The zone as a person would write it."""
    return zone.key.replace("Etc/GMT", "UTC").translate(_REVERSED) if "Etc/" in zone.key else zone.key


@cache
def _zones() -> dict[str, str]:
    zones = sorted(available_timezones() - {"localtime", "Factory"})
    cities = {zone.rpartition("/")[2].lower(): zone for zone in zones if not zone.startswith("Etc/")}
    aliases = dict.fromkeys(("beijing", "北京", "北京时间", "上海", "中国", "东八区"), "Asia/Shanghai")
    # People who write EST in July mean New York's time, not the fixed offset of that name. CST is left
    # out, being China's as well as Chicago's.
    for letter, city in (("e", "New_York"), ("m", "Denver"), ("p", "Los_Angeles")):
        aliases |= dict.fromkeys((f"{letter}st", f"{letter}dt", f"{letter}t"), f"America/{city}")
    return cities | {zone.lower(): zone for zone in zones} | aliases
