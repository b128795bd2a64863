"""Settling which structure and ion a library's spectrum is of."""

import re

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.chem.common_adducts import bare, common_adducts, protonated
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import Structure, skeleton, standardise
from mkl_sop.spectra.spectrum import Spectrum, sign_of
from mkl_sop.support.errors import ParseError

# A precursor within half a dalton is the right ion, written down badly.
_SAME_ION_DA = 0.5
_ACCURATE_DA = 0.01
_MASSBANK_ACCESSION = re.compile(r"MSBNK-(\w+)-")


class Unusable(Exception):
    """A library spectrum cannot be used. `reason` is a cause to count by, and `detail` is specific to it."""

    def __init__(self, reason: str, detail: str = "") -> None:
        self.reason, self.detail = reason, detail


class StructureCache:
    """Standardised structures by their text, since a library has many spectra of each compound."""

    def __init__(self, definition: FingerprintDefinition) -> None:
        self._definition = definition
        self._known: dict[str, tuple[Structure, bool, str] | str] = {}

    def look_up(self, text: str | None) -> tuple[Structure, bool, str]:
        """Return a text's structure, whether standardising altered it, and its skeleton.

        Raises `Unusable` if there is no text, or if it cannot be standardised.
        """
        if not text:
            raise Unusable("no structure")
        if text not in self._known:
            try:
                structure, altered = standardise(text, self._definition)
                self._known[text] = structure, altered, skeleton(structure)
            except ParseError as error:
                self._known[text] = str(error)
        found = self._known[text]
        if isinstance(found, str):
            raise Unusable("unusable structure", found)
        return found


def resolve_ion(spectrum: Spectrum, structure: Structure, altered: bool) -> tuple[Adduct, str | None]:
    """Return the adduct that fits both structure and precursor, and a note of any repair to the record.

    `altered` says whether standardisation removed a salt or a charge. Raises `Unusable` if no ion fits.
    """
    sign = sign_of(spectrum.polarity)
    written = parse_adduct(spectrum.adduct, sign) if spectrum.adduct else None
    stated = written if written and written.change is not None else None
    if structure.charge and (sign or structure.charge) * structure.charge > 0:
        options = [bare(structure.charge), *([stated] if stated and not stated.is_bare else [])]
    elif stated and stated.is_bare and altered:
        # The record's cation has become a neutral molecule here, which takes a proton to be that ion.
        options = [protonated(stated.charge), stated]
    else:
        options = [stated] if stated else []
    mass, precursor = structure.formula.mass, spectrum.precursor_mz
    if precursor is None:
        if not options:
            raise Unusable("neither precursor nor adduct")
        return options[0], "missing precursor computed from the structure"
    for adduct in options:
        if (error := abs(adduct.mz(mass) - precursor)) <= _SAME_ION_DA:
            if stated and adduct != stated:
                return adduct, "adduct corrected from the precursor"
            return adduct, "inaccurate precursor recomputed" if error > _ACCURATE_DA else None
    others = [] if structure.charge else [*common_adducts(sign), *([bare(sign)] if sign else [])]
    nearest = min(others, key=lambda adduct: abs(adduct.mz(mass) - precursor), default=None)
    if nearest and abs(nearest.mz(mass) - precursor) <= (2 * _ACCURATE_DA if stated else _SAME_ION_DA):
        return nearest, f"adduct {'corrected' if stated else 'inferred'} from the precursor"
    detail = f"m/z {precursor:.4f} is not {stated or 'a usual ion'} of {structure.formula_text}"
    raise Unusable("precursor does not match the structure", detail)


def contributor_of(spectrum: Spectrum) -> str:
    """Return a spectrum's laboratory, from its own field or its MassBank accession, or else ""."""
    accession = _MASSBANK_ACCESSION.match(spectrum.id or spectrum.metadata.get("title", ""))
    return spectrum.metadata.get("contributor") or (accession[1] if accession else "")
