"""Whatever a caller passes as spectra, as one stream of blocks."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from mkl_sop.chem.adducts import Adduct, parse_adduct, split_isotopes
from mkl_sop.io.catalogue import locate
from mkl_sop.io.spectra import matchms_objects
from mkl_sop.io.spectra.features import group_features, name_features
from mkl_sop.io.spectra.formats import read_blocks
from mkl_sop.spectra.centroids import centroid, looks_like_profile
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import Block, Feature, Origin, Spectrum, polarity_of, sign_of
from mkl_sop.support.errors import MklSopError, ParseError
from mkl_sop.support.files import path_from
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.options import check_ranges


@dataclass(frozen=True)
class MetadataDefaults:
    """Values for spectra whose file does not state them."""

    adducts: tuple[str, ...] = ()
    """A single adduct is given to the spectra. Several adducts are the ions to try."""
    ion_mode: str | None = None
    precursor_mz: float | None = None

    @classmethod
    def from_options(
        cls, adduct: str | Iterable[str] | None, ion_mode: str | None, precursor_mz: float | None = None
    ) -> "MetadataDefaults":
        """Check the user's options, and return them as defaults.

        `adduct` is one adduct or several, as a list or with commas between. Spellings of one ion count once.
        """
        check_ranges(precursor_mz=precursor_mz)
        if ion_mode not in (None, "positive", "negative"):
            raise MklSopError(f"ion-mode must be positive or negative, not {ion_mode!r}")
        given = adduct if isinstance(adduct, Iterable) and not isinstance(adduct, str) else [adduct]
        texts = [part for text in given if text is not None for part in str(text).split(",")]
        distinct = {parse_adduct(text, sign_of(ion_mode)): text for text in texts}
        defaults = cls(tuple(text.strip() for text in distinct.values()), ion_mode, precursor_mz)
        for parsed in defaults.parsed_adducts:
            if sign_of(ion_mode) not in (parsed.sign, None):
                raise MklSopError(f"the adduct {parsed} contradicts the ion mode {ion_mode}")
        return defaults

    @property
    def parsed_adducts(self) -> list[Adduct]:
        """The adducts as objects. The ion mode gives the sign to any that is written without one."""
        return [parse_adduct(text, sign_of(self.ion_mode)) for text in self.adducts]

    def with_one_adduct(self) -> "MetadataDefaults":
        """Return these defaults, but refuse several adducts, which only identify can try."""
        if len(self.adducts) > 1:
            raise MklSopError("only identify tries several adducts; give one here, or none")
        return self

    def described(self) -> dict[str, Any]:
        """Return the defaults as JSON values, for the record of a run's settings."""
        adduct = ", ".join(self.adducts) or None
        return {"adduct": adduct, "ion_mode": self.ion_mode, "precursor_mz": self.precursor_mz}


def as_items(spectra: Any) -> Iterable[Any]:
    """Return one path or spectrum, or any number of them, as an iterable."""
    is_one = (
        isinstance(spectra, str | bytes) or hasattr(spectra, "peaks") or not isinstance(spectra, Iterable)
    )
    items: Iterable[Any] = [spectra] if is_one else spectra
    return items


def blocks_from(spectra: Any, metadata: MetadataDefaults, monitor: Monitor) -> Iterator[Block]:
    """Yield the blocks of paths, `Spectrum` objects or matchms spectra, with the defaults filled in."""
    counts: Counter[str | None] = Counter()
    for item in as_items(spectra):
        for block in _blocks(item, monitor):
            if block.index is None:
                block.index = counts[block.spectrum.source]
            counts[block.spectrum.source] += 1
            _apply_defaults(block, metadata)
            yield block
    if not counts:
        raise MklSopError("no spectra were given")


def read_features(
    spectra: Any, metadata: MetadataDefaults, rt_tolerance: float, monitor: Monitor
) -> tuple[int, Iterator[Feature]]:
    """Read, centroid and group the spectra, and return the number of features and the features.

    Raw scans of one precursor within `rt_tolerance` seconds are one feature.
    """
    blocks = monitor.track(centroided(blocks_from(spectra, metadata, monitor)), "Reading spectra")
    return group_features(name_features(blocks, rt_tolerance, monitor))


def spectra_of(features: Iterable[Feature]) -> Iterator[Spectrum]:
    """Yield the features' MS2 spectra that have peaks.

    Each carries what its reader knew, so that it is ranked as its file would be if it is passed back in.
    """
    for block in (block for feature in features for block in feature.blocks):
        spectrum = block.spectrum
        if block.ms_level == 2 and len(spectrum.mz):
            facts = {name: value for name, value in vars(block).items() if name not in ("spectrum", "group")}
            spectrum._origin = Origin(facts, spectrum.polarity, spectrum.adduct)
            yield spectrum


def centroided(blocks: Iterable[Block]) -> Iterator[Block]:
    """Yield the blocks, with profile spectra centroided in place.

    Raw scans are centroided only if their file marks them as profile. Others are also judged by their points.
    """
    for block in blocks:
        peaks = Peaks(block.spectrum.mz, block.spectrum.intensity)
        if block.is_profile or (not block.is_raw_scan and looks_like_profile(peaks)):
            peaks = centroid(peaks)
            block.spectrum.mz, block.spectrum.intensity, block.is_profile = peaks.mz, peaks.intensity, False
        yield block


def _blocks(item: Any, monitor: Monitor) -> Iterable[Block]:
    if isinstance(item, str | os.PathLike):
        return read_blocks(locate(path_from(item)), monitor)
    if isinstance(item, Spectrum):
        return [_from_object(item)]
    if matchms_objects.is_matchms_spectrum(item):
        return [matchms_objects.to_block(item, monitor)]
    raise MklSopError(
        f"spectra must be paths, Spectrum objects or matchms spectra, not {type(item).__name__}"
    )


def _from_object(given: Spectrum) -> Block:
    """Return a block with a copy of the spectrum, since later steps write to it."""
    spectrum, origin = replace(given), given._origin
    block = (
        Block(spectrum, **origin.block) if origin else Block(spectrum, scan=spectrum.metadata.get("scans"))
    )
    if origin:
        # What the caller has changed since then overrules the file.
        block.polarity_is_a_guess &= spectrum.polarity == origin.polarity and not spectrum.adduct
        block.adduct_is_a_hint &= spectrum.adduct == origin.adduct
    try:
        if spectrum.adduct:
            block.adduct_problem = None
            _set_adduct(block, spectrum.adduct)
    except ParseError as error:
        spectrum.adduct, block.adduct_problem = None, str(error)
    return block


def _apply_defaults(block: Block, metadata: MetadataDefaults) -> None:
    spectrum = block.spectrum
    spectrum.precursor_mz = spectrum.precursor_mz or metadata.precursor_mz
    adducts = metadata.parsed_adducts
    has_none = (spectrum.adduct is None or "?" in spectrum.adduct) and not block.adduct_problem
    if len(adducts) == 1 and has_none and _may_have(block, adducts[0].sign):
        _set_adduct(block, str(adducts[0]))
    signs = {adduct.sign for adduct in adducts}
    sign = sign_of(metadata.ion_mode) or (signs.pop() if len(signs) == 1 and has_none else None)
    if sign and _may_have(block, sign):
        spectrum.polarity, block.polarity_is_a_guess = polarity_of(sign), False


def _may_have(block: Block, sign: int) -> bool:
    """Return whether the block may take this sign: its polarity is the same, unknown or only a guess."""
    return block.polarity_is_a_guess or sign_of(block.spectrum.polarity) in (None, sign)


def _set_adduct(block: Block, text: str) -> None:
    spectrum, (plain, heavy_isotopes) = block.spectrum, split_isotopes(text)
    adduct = parse_adduct(plain, sign_of(spectrum.polarity))
    spectrum.adduct, spectrum.polarity = str(adduct), polarity_of(adduct.sign)
    block.heavy_isotopes = heavy_isotopes or block.heavy_isotopes
