"""Predicted spectra: the network's fragments as the peaks of one adduct."""

from collections.abc import Iterator, Sequence

import numpy as np

from mkl_sop.chem.adducts import Adduct
from mkl_sop.chem.common_adducts import protonated
from mkl_sop.chem.structures import Structure
from mkl_sop.databases.candidates import Candidate
from mkl_sop.network.interpretation import fragments_by_energy
from mkl_sop.network.ion_kinds import ion_kind
from mkl_sop.network.network import Network
from mkl_sop.network.simulation import as_spectrum
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import Spectrum, polarity_of

PREDICTED_KEY = "predicted"
_BASE_PEAK = 100.0


def predicted_spectra(network: Network, asked: Sequence[tuple[Candidate, Adduct]]) -> Iterator[Spectrum]:
    """Yield a predicted spectrum for each candidate and adduct, as if merged over collision energies."""
    likeliest = fragments_by_energy(network, [(own.structure, adduct) for own, adduct in asked])
    for (candidate, adduct), (ion, by_energy) in zip(asked, likeliest, strict=True):
        precursor_mz = adduct.mz(candidate.structure.formula.mass)
        yield _spectrum(
            as_spectrum(ion, by_energy.astype(float) @ network.typical_energies, precursor_mz),
            candidate,
            adduct,
        )


def _spectrum(fragments: Fragments, candidate: Candidate, adduct: Adduct) -> Spectrum:
    structure, mass = candidate.structure, candidate.structure.formula.mass
    peaks = predicted_peaks(fragments, structure, adduct)
    return Spectrum(
        peaks.mz.round(5),
        peaks.intensity.round(2),
        precursor_mz=round(adduct.mz(mass), 5),
        adduct=str(adduct),
        polarity=polarity_of(adduct.sign),
        id=f"{candidate.id or structure.inchikey} {adduct}",
        charge=abs(adduct.charge),
        name=candidate.name or candidate.id or structure.inchikey,
        structure=structure.smiles,
        formula=structure.formula_text,
        metadata={"inchikey": structure.inchikey, PREDICTED_KEY: "true"},
    )


def predicted_peaks(fragments: Fragments, structure: Structure, adduct: Adduct) -> Peaks:
    """Return simulated fragments as this adduct's peaks, with intensities in percent of the base peak."""
    kind, mass = ion_kind(adduct, structure.charge), structure.formula.mass
    mz, _, intensity = fragments.peaks.T
    has_proton = fragments.counts[:, 1] > 0
    # A weakly bound ion first falls back to the intact molecule, which is no fragment to the network.
    if kind in ("adduct", "dimer", "metal dimer"):
        mz, intensity = np.append(mz, protonated(adduct.sign).mz(mass)), np.append(intensity, 1.0)
        has_proton = np.append(has_proton, True)
    is_kept = np.ones(len(mz), bool)
    # The network counts a metal as the protons that it replaces, and most fragments keep it.
    if kind in ("metal", "metal dimer") and abs(adduct.charge) == 1:
        mz, is_kept = mz + adduct.mz(0) - protonated(adduct.sign).mz(0), has_proton
    is_kept = is_kept & (mz < abs(adduct.charge) * adduct.mz(mass) - 0.5)
    return Peaks(mz[is_kept], _BASE_PEAK * intensity[is_kept] / intensity[is_kept].max(initial=1e-9))
