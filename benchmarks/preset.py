"""What `--preset biological` does to halogenated first hits, where they are wrong and where they are right.

python benchmarks/preset.py BENCHMARK_MODEL DATABASE DATA
"""

import logging
import re
import sys
from pathlib import Path

import pandas as pd

import mkl_sop

HALOGEN = re.compile(r"F(?!e)|Cl|Br|I(?![nr])")
PRESETS = (None, "biological")


def first_hits(spectra, model, databases, preset, **options):
    results = mkl_sop.identify(spectra, model=model, db=databases, preset=preset, tables_only=True, **options)
    return results.identifications.drop_duplicates("feature_id").set_index("feature_id")


def on_bacteria(model, database, folder):
    for preset in PRESETS:
        hits = first_hits(folder / "spectra.mgf.gz", model, [database], preset)
        halogenated = hits["formula"].str.contains(HALOGEN).sum()
        yield {"set": folder.name, "preset": preset, "first_hits": len(hits), "halogenated": halogenated}


def on_halogenated(model, database, folder):
    solutions = pd.read_csv(folder / "solutions.tsv", sep="\t", dtype=str).set_index("feature_id")
    blocks = solutions.loc[solutions["smiles"].str.contains(HALOGEN), "inchikey"].str[:14]
    spectra = [own for own in mkl_sop.read_spectra(folder / "spectra.mgf") if own.feature_id in blocks.index]
    for preset in PRESETS:
        hits = first_hits(spectra, model, [database, *folder.glob("structures.tsv*")], preset, study=False)
        right = (hits["inchikey"].str[:14].reindex(blocks.index) == blocks).sum()
        yield {"set": folder.name, "preset": preset, "queries": len(blocks), "right": right}


if __name__ == "__main__":
    logging.getLogger("mkl_sop").setLevel(logging.ERROR)
    model_path, database_path, data = map(Path, sys.argv[1:])
    rows = [
        *on_bacteria(model_path, database_path, data / "studies/ecoli_iron"),
        *on_halogenated(model_path, database_path, data / "casmi2016_training"),
        *on_halogenated(model_path, database_path, data / "casmi2022"),
    ]
    pd.DataFrame(rows).to_csv(sys.stdout, sep="\t", index=False, float_format="%g")
