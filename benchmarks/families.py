"""How often linked spectra are of similar structures, beside matchms, and how the work of linking grows.

python benchmarks/families.py LIBRARY [LIBRARY ...] --peer PYTHON

The peer is the Python of an environment with matchms. Each structure has one spectrum, of [M+H]+ or [M-H]-.
Both tools get the same cleaned peaks, and both keep a link only if each end is among the other's ten best.
"""

import argparse
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from rdkit import Chem, DataStructs
from rdkit.Chem import rdFingerprintGenerator

from mkl_sop.chem.common_adducts import protonated
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.io.spectra.inputs import MetadataDefaults, blocks_from, centroided
from mkl_sop.libraries.analogues import LEAST_PEAKS, MOST_SHIFT
from mkl_sop.libraries.cleaning import clean_library
from mkl_sop.libraries.library import in_drawn_order
from mkl_sop.study.spectral_links import MOST_LINKS, LinkedSpectra, comparable
from mkl_sop.support import defaults
from mkl_sop.support.monitor import Monitor

STRUCTURES, SIMILAR = 2000, 0.5
THRESHOLDS = 0.0, 0.7, 0.8


def one_for_each_structure(records, sign):
    usable = (own for own in records if own.fragments and own.measurement.adduct == protonated(sign))
    drawn = {own.skeleton: own for own in in_drawn_order(usable) if len(own.measurement.peaks) >= LEAST_PEAKS}
    return list(drawn.values())[:STRUCTURES]


def precursor_of(record):
    return record.measurement.adduct.mz(record.structure.formula.mass)


def collected(records, shifts=(0.0,)):
    """Each spectrum once for each shift, with a precursor that is that much heavier."""
    spectra = LinkedSpectra()
    for record in records:
        peaks = comparable(record.measurement.peaks)
        for shift in shifts:
            spectra.add(precursor_of(record) + shift, record.measurement.adduct.sign, *peaks)
    return spectra


def links_of_matchms(records, peer):
    """Pairs, the best first."""
    with tempfile.TemporaryDirectory() as folder:
        spectra, scores = Path(folder) / "spectra.mgf", Path(folder) / "scores.npy"
        with spectra.open("w") as file:
            for record in records:
                peaks = record.measurement.peaks.strongest(50)
                lines = "".join(
                    f"{mz} {height}\n" for mz, height in zip(peaks.mz, peaks.intensity, strict=True)
                )
                file.write(f"BEGIN IONS\nPEPMASS={precursor_of(record)}\n{lines}END IONS\n")
        command = [peer, Path(__file__).with_name("peers.py"), "modified_cosines", spectra, scores]
        subprocess.run(command, check=True, capture_output=True)
        found = np.load(scores)
    precursors = np.array(list(map(precursor_of, records)))
    is_allowed = (found["matches"] >= LEAST_PEAKS) & (np.abs(precursors[:, None] - precursors) <= MOST_SHIFT)
    cosines = found["score"] * is_allowed * ~np.eye(len(records), dtype=bool)
    is_best = cosines >= np.sort(cosines)[:, [-MOST_LINKS]]
    pairs = np.argwhere(np.triu(is_best & is_best.T & (cosines > 0)))
    return pairs[np.argsort(-cosines[tuple(pairs.T)], kind="stable")].tolist()


def compare(records, polarity, peer):
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2)
    bits = [morgan.GetSparseFingerprint(Chem.MolFromSmiles(own.structure.smiles)) for own in records]

    def similar(pairs):
        return np.mean([DataStructs.TanimotoSimilarity(bits[a], bits[b]) >= SIMILAR for a, b, *_ in pairs])

    ours, theirs = collected(records).links(), links_of_matchms(records, peer)
    for threshold in THRESHOLDS:
        links = [link for link in ours if link.similarity >= threshold]
        shares = similar(links), similar(theirs[: len(links)])
        print(polarity, len(records), threshold, len(links), *(f"{share:.3f}" for share in shares), sep="\t")


def growth(records):
    for size in (10_000, 100_000):
        spectra = collected(records, np.random.default_rng(0).uniform(0, 300, size // len(records)))
        tracemalloc.start()
        started, links = time.process_time(), spectra.links()
        seconds, (_, peak) = time.process_time() - started, tracemalloc.get_traced_memory()
        tracemalloc.stop()
        print(f"# {size:,} spectra: {len(links):,} links, {seconds:.1f} processor s, {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, nargs="+")
    parser.add_argument("--peer", type=Path, required=True)
    given = parser.parse_args()
    blocks = centroided(blocks_from(given.libraries, MetadataDefaults(), Monitor()))
    library = clean_library(blocks, set(), FingerprintDefinition(), defaults.FRAGMENT_PPM)
    print("polarity", "structures", "least_similarity", "links", "similar", "similar_by_matchms", sep="\t")
    for name, sign in (("positive", 1), ("negative", -1)):
        compare(one_for_each_structure(library.records, sign), name, given.peer)
    growth(one_for_each_structure(library.records, 1))
