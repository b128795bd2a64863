"""One spectrum as its file has it, and a feature: the spectra that get one answer."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np

from mkl_sop.spectra.warnings import FeatureWarning
from mkl_sop.support.arrays import Floats
from mkl_sop.support.errors import MklSopError

Polarity = Literal["positive", "negative"]


def polarity_of(sign: int) -> Polarity:
    """Return "positive" for a charge above 0, and "negative" otherwise."""
    return "positive" if sign > 0 else "negative"


def sign_of(polarity: str | None) -> int | None:
    """Return 1 for "positive", −1 for "negative", and `None` for an unknown polarity."""
    return None if polarity is None else 1 if polarity == "positive" else -1


@dataclass(eq=False)
class Spectrum:
    """Peaks in order of m/z, and what is known about them. What is unknown is `None`.

    >>> spectrum = mkl_sop.Spectrum([138.0662, 110.0713], [100, 25], precursor_mz=195.0877, adduct="[M+H]+")
    >>> spectrum.mz.tolist()
    [110.0713, 138.0662]
    >>> mkl_sop.identify(spectrum).best_hits.loc[0, "formula"]
    'C8H10N4O2'
    """

    mz: Floats = field(repr=False)
    intensity: Floats = field(repr=False)
    _: KW_ONLY
    precursor_mz: float | None = None
    adduct: str | None = None
    """In canonical spelling once read from a file; any spelling may be given."""
    polarity: Polarity | None = None
    id: str | None = None
    feature_id: str | None = None
    """Spectra of one compound that share it get one answer."""
    retention_time: float | None = None
    """In seconds."""
    charge: int | None = None
    """The precursor's charge, without its sign."""
    name: str | None = None
    structure: str | None = None
    """The known structure of a library or training spectrum, as SMILES or InChI."""
    formula: str | None = None
    adduct_raw: str | None = None
    isotope_pattern: tuple[tuple[float, float], ...] = ()
    """The m/z and intensity of the precursor's isotopologues in MS1, from the monoisotopic one."""
    metadata: dict[str, str] = field(default_factory=dict, repr=False)
    """The file's own fields, with keys in lower case and without punctuation."""
    source: str | None = None
    line: int | None = None
    _origin: "Origin | None" = field(default=None, repr=False)

    def __post_init__(self) -> None:
        for name, kind in _KINDS.items():
            if (value := getattr(self, name)) is not None and (type(value) is not kind or value != value):
                setattr(self, name, _converted(name, value, kind))
        try:
            mz, intensity = np.asarray(self.mz, np.float64), np.asarray(self.intensity, np.float64)
        except (TypeError, ValueError) as error:
            raise MklSopError("a spectrum's m/z values and intensities must be numbers") from error
        if mz.ndim != 1 or mz.shape != intensity.shape:
            raise MklSopError("a spectrum needs one list of m/z values and one intensity for each")
        if not are_valid_peaks(mz, intensity).all():
            raise MklSopError("a spectrum's m/z values and intensities must be finite and not negative")
        if self.polarity not in (None, "positive", "negative"):
            raise MklSopError(f"polarity must be 'positive' or 'negative', not {self.polarity!r}")
        order = np.argsort(mz, kind="stable")
        self.mz, self.intensity = mz[order], intensity[order]


_KINDS: dict[str, type] = {"precursor_mz": float, "retention_time": float, "charge": int}
_KINDS |= dict.fromkeys(("adduct", "polarity", "id", "feature_id", "name", "structure", "formula"), str)


def _converted(name: str, value: object, kind: type) -> object:
    """Return the value as `kind`, or `None` for NaN. In a DataFrame, an id may be a number and a gap NaN."""
    if str(value) in ("nan", "<NA>"):
        return None
    try:
        return kind(value)
    except (TypeError, ValueError, OverflowError) as error:
        raise MklSopError(f"a spectrum's {name} must be a number, not {value!r}") from error


def are_valid_peaks(mz: Floats, intensity: Floats) -> np.ndarray:
    """Return a mask of the peaks whose m/z and intensity are both finite and not negative."""
    valid: np.ndarray = np.isfinite(mz) & np.isfinite(intensity) & (mz >= 0) & (intensity >= 0)
    return valid


@dataclass(eq=False)
class Block:
    """A spectrum of any MS level, with what the reader knows about how it belongs to others."""

    spectrum: Spectrum
    ms_level: int = 2
    states_level: bool = True
    is_raw_scan: bool = False
    is_profile: bool = False
    polarity_is_a_guess: bool = False
    """The polarity rests on the "+" of a charge alone, which some programs write in negative mode too."""
    scan: str | None = None
    index: int | None = None
    """The block's position in its file, from 0."""
    group: int | None = None
    """Set by formats whose layout shows a feature's blocks: neighbours that share it are one feature."""
    problem: str | None = None
    """Why it cannot be ranked, if the reader already knows."""
    adduct_problem: str | None = None
    """Why its adduct cannot be understood."""
    adduct_is_a_hint: bool = False
    """The exporting program writes an adduct even where it found none, so other ions compete with it."""
    heavy_isotopes: int = 0
    """By how many daltons the file says that the precursor is heavier than the monoisotopic ion."""
    warnings: tuple[FeatureWarning, ...] = ()
    file_format: str | None = None
    native_id: str | None = None
    """Its id in an mzML or mzXML file."""
    own_id: str | None = None
    """Its feature's id in the file, before a repeated one is made unique."""


@dataclass(frozen=True)
class Origin:
    """What the reader knew about a spectrum from `read_spectra`, kept for when it is passed back in."""

    block: dict[str, Any]
    """The fields of its block, without the spectrum."""
    polarity: Polarity | None
    adduct: str | None


@dataclass(eq=False)
class Feature:
    """The spectra of one precursor ion that are ranked together and get one answer."""

    id: str
    blocks: list[Block]
    """The MS2 spectra, or the MS1 block of a feature that has none."""
    isotope_pattern: tuple[tuple[float, float], ...] = ()
    areas: Floats | None = None
    """The area in each sample, if a quantification table has the feature. A missing one is NaN."""
    table_fields: dict[str, str] = field(default_factory=dict)
    """That table's cells about the feature's adduct and ion identity, by plain key."""
    row_id: str | None = None
    """Its id in that table."""
    warnings: tuple[FeatureWarning, ...] = ()

    @property
    def retention_time(self) -> float | None:
        """The retention time in seconds of the first block that has one, or `None`."""
        times = (block.spectrum.retention_time for block in self.blocks)
        return next((time for time in times if time is not None), None)

    @property
    def spectra(self) -> list[Spectrum]:
        """The feature's MS2 spectra, which may be none."""
        return [block.spectrum for block in self.blocks if block.ms_level == 2]
