"""What names and titles say beyond naming: an adduct, a collision energy, a scan."""

import re

# Bounds the regular expressions' time. What they look for stands at a title's start or end.
_LONGEST = 500
_COMMON_GROUP = "H2[O0]|NH[34]|HCOOH?|CH3COOH?|CH3OH|H[Aa]c|O?Ac|ACN|T?FA|Na|Li|Cl|Br|H|K|e"
# Without brackets only common groups count, or "Metabolite M-2" and "liver_M-C" would be ions.
_ADDUCT_ENDING = re.compile(
    r"(?:^|[\s;|_])(\[[0-9]?M[^\]]{0,30}\][0-9]?[+-]*[0-9]?[*•.]?"
    rf"|[0-9]?M[+-][0-9]?(?:{_COMMON_GROUP})(?:[+-][0-9A-Za-z]{{1,12}}){{0,4}}\]?[+-]{{0,3}}|M\+)$"
)
_ENERGY_ENDING = re.compile(r"[\s_,(-]+(?:N?CE[\s=:_]?[0-9.]+(?:\s?e?V|%)?|[0-9.]+\s?(?:e?V|NCE))\)?$", re.I)
_SCAN_TITLES = (
    re.compile(r"\b(?:scan|scanId)=([0-9]+)", re.I),  # a native id, as msconvert writes it
    re.compile(r"^\S.*?\.([0-9]+)\.\1\.[0-9]?(?:\s|$)"),  # run.first.last.charge
    re.compile(r"\b(?:cycle|merged)=([0-9]+)", re.I),
    re.compile(r"^MS/MS of ()[0-9]", re.I),  # Agilent, without a scan number
)


def adduct_ending(name: str) -> str | None:
    """Return the adduct at the end of a name, such as `M+H` of `Caffeine M+H`, or `None`."""
    ending = _ADDUCT_ENDING.search(name[-_LONGEST:])
    return ending[1] if ending else None


def compound_in(name: str) -> str:
    """Return a spectrum's name without any instrument, collision energy or adduct at its end.

    `Caffeine; LC-ESI-QTOF`, `Caffeine_20eV` and `Caffeine M+H` all give `Caffeine`. `FA 18:1;O` stays.
    """
    first = re.split(r";\s|\|", name[:_LONGEST])[0].strip()
    return _ADDUCT_ENDING.sub("", _ENERGY_ENDING.sub("", _ADDUCT_ENDING.sub("", first))).strip() or first


def raw_scan_in(title: str) -> str | None:
    """Return the scan number in a title that a converter gave to a raw scan, or `None` for other titles.

    Agilent's titles have no scan number, and give "".
    """
    return next((found[1] for form in _SCAN_TITLES if (found := form.search(title[:_LONGEST]))), None)
