"""Reading a place as people write it, for a geocoder that knows only bare names."""

import re
import unicodedata
from collections.abc import Iterable

from core.weather.chinese import HAN

MOST_READINGS = 5

_SEPARATOR = re.compile(r"\s*[,、/()]\s*|\s+in\s+|(?<=..)的", re.IGNORECASE)
_HAN_RANKS = "特别行政区|自治区|自治州|自治县|新区|省|市|区|县|镇"
_LATIN_RANKS = "city|county|district|province|prefecture|state|shi|sheng|qu|xian"
_RANK = re.compile(rf"(?<=..)({_HAN_RANKS})$| ({_LATIN_RANKS})$", re.IGNORECASE)
# Those that are not simply initials, as NY, NSW and UK are.
_ABBREVIATIONS = """
    alabama:al alaska:ak arizona:az arkansas:ar california:ca colorado:co connecticut:ct delaware:de
    florida:fl georgia:ga hawaii:hi idaho:id illinois:il indiana:in iowa:ia kansas:ks kentucky:ky
    louisiana:la maine:me maryland:md massachusetts:ma michigan:mi minnesota:mn mississippi:ms missouri:mo
    montana:mt nebraska:ne nevada:nv ohio:oh oklahoma:ok oregon:or pennsylvania:pa tennessee:tn texas:tx
    utah:ut vermont:vt virginia:va washington:wa wisconsin:wi wyoming:wy washingtondc:dc
    alberta:ab manitoba:mb newfoundlandandlabrador:nl ontario:on quebec:qc saskatchewan:sk
    queensland:qld tasmania:tas victoria:vic
    unitedstates:usa unitedstates:america unitedstates:unitedstatesofamerica unitedkingdom:britain
    unitedkingdom:greatbritain thenetherlands:netherlands thenetherlands:holland southkorea:korea
    turkiye:turkey czechia:czechrepublic china:prc
"""


def readings(place: str) -> list[tuple[str, str]]:
    """Ways to part it into a name and the region around it, likeliest first."""
    parts = list(filter(None, _SEPARATOR.split(place)))
    if HAN.search("".join(parts)):
        parts = " ".join(parts).split()
        text = "".join(parts)
        # The region comes first, often with nothing to mark its end: 长春市朝阳区, 长春朝阳.
        cuts = sorted(range(len(text) - 2, 1, -1), key=lambda cut: text[cut - 1] not in "省市区国")
        found = [(parts[-1], "".join(parts[:-1])), (parts[0], "".join(parts[1:]))]
        found += [(text[cut:], text[:cut]) for cut in cuts]
    else:
        words = parts[0].split() if parts else []
        found = [(" ".join(words[:n]), " ".join(words[n:] + parts[1:])) for n in range(len(words), 0, -1)]
        if len(parts) > 1:
            found.append((parts[-1], " ".join(parts[:-1])))
    return [(name, region) for name, region in dict.fromkeys(found) if name][:MOST_READINGS]


def spellings(name: str) -> list[str]:
    """A geocoder may know the capital only as 北京市, and 北京 only as a village."""
    if not HAN.search(name):
        return [name]
    return [name, *(name + rank for rank in "市区县")] if name == _bare(name) else [name, _bare(name)]


def is_called(found: str, name: str) -> bool:
    """True of "Frankfurt am Main" for Frankfurt, but not of Bathinda for Bath."""
    return _fold(name) in (_fold(found), _fold(_bare(found)), _fold(found.partition(" ")[0]))


def lies_in(region: str, surroundings: Iterable[str]) -> bool:
    """Whether all of `region`, such as "TX USA", is made of names of the areas around a place."""
    names = {_fold(form) for area in surroundings for form in (area, _bare(area), _initials(area))}
    pairs = (pair.split(":") for pair in _ABBREVIATIONS.split())
    names |= {short for full, short in pairs if full in names}
    names |= {*_HAN_RANKS.split("|"), *_LATIN_RANKS.split("|")}  # 吉林省 is 吉林.
    ends, wanted = {0}, _fold(region)
    for start in range(len(wanted)):
        if start in ends:
            ends |= {start + len(name) for name in names if wanted.startswith(name, start)}
    return len(wanted) in ends


def full_name(*areas: str) -> str:
    """From the smallest area to the largest, without saying Beijing twice."""
    distinct = {_fold(_bare(area)): area for area in reversed(areas) if area}
    return ", ".join(reversed(distinct.values()))


def _bare(name: str) -> str:
    return _RANK.sub("", name)


def _initials(name: str) -> str:
    return "".join(word[0] for word in name.split() if word[0].isupper()) if " " in name else ""


def _fold(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
