"""Accuracy with and without the study stage, how right its groups are, and whether its error rates hold.

python benchmarks/study.py BENCHMARK_MODEL DATABASE DATA

The model is the `benchmark.model` of a benchmark on the folders adducts and casmi2022 of DATA.
"""

import logging
import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import parquet

import mkl_sop
from mkl_sop.chem.close_isomers import are_close
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import standardise
from mkl_sop.evaluation.calibration import calibration_error
from mkl_sop.evaluation.error_rates import DRAWS, Q_VALUE

SAME_SCAN_PPM, SAME_SCAN_SECONDS = 10, 20
SHARES_PRESENT = (0.9, 0.5, 0.2)


def score(results, answers, definition):
    """`answers` has the SMILES by feature. Tied hits take their mean rank."""
    ranks, firsts, hits_of = [], [], dict(list(results.identifications.groupby("feature_id")))
    named = set(results.annotated.query("name != ''")["feature_id"])
    for feature_id, smiles in answers:
        answer, hits = standardise(smiles, definition)[0], hits_of.get(feature_id)
        if hits is not None:
            structures = [standardise(text, definition)[0] for text in hits["smiles"]]
            right = hits[[answer.is_same_compound(structure) for structure in structures]].head(1)
            ranks += (right["rank"] + right["n_tied"] // 2).tolist()
            is_right, is_close = answer.is_same_compound(structures[0]), are_close(answer, structures[:1])[0]
            confidences = hits.iloc[0][["confidence", "confidence_close"]]
            firsts.append((*confidences, is_right, is_close, feature_id in named))
    confidence, confidence_close, is_right, is_close, is_named = np.array(firsts, float).T
    hits = {"queries": len(answers), "top_1": ranks.count(1), "top_10": sum(rank <= 10 for rank in ranks)}
    # The control has no confidence.
    if np.isnan(confidence).any():
        return hits
    return hits | {
        "names": is_named.sum(),
        "names_wrong": is_named @ (1 - is_close),
        "mean_confidence": confidence.mean(),
        "calibration_error": calibration_error(confidence, is_right),
        "calibration_error_close": calibration_error(confidence_close, is_close),
    }


def pairs_within(groups):
    return {pair for _, ids in groups for pair in combinations(sorted(ids), 2)}


def without_peaks(model, spectra):
    """The model's control, and spectra that hold only their precursor."""
    control = mkl_sop.load_model(model)
    control._rankers = control._benchmark.control
    return control, [replace(own, mz=[own.precursor_mz], intensity=[1.0]) for own in spectra]


def on_adducts(model, database, folder):
    solutions = pd.read_csv(folder / "solutions.tsv", sep="\t", dtype=str)
    spectra, answers = (
        mkl_sop.read_spectra(folder / "spectra.mgf"),
        solutions[["feature_id", "smiles"]].to_numpy(),
    )
    for method, results in compared(model, spectra, [database, folder / "structures.tsv"]):
        row = {"set": "adducts", "method": method} | score(
            results, answers, mkl_sop.load_model(model)._definition
        )
        if method == "study":
            true = pairs_within(solutions.groupby(solutions["inchikey"].str[:14])["feature_id"])
            found = pairs_within(results.features.groupby("compound_id")["feature_id"])
            row |= {"pairs_true": len(true), "pairs_found": len(found), "pairs_right": len(true & found)}
            alike = pairs_within(solutions.groupby(solutions["adduct"].str[-1])["feature_id"])
            row |= {"across_polarities": len(found - alike), "across_right": len((found - alike) & true)}
        yield row


def on_adducts_with_answers_removed(model, database, folder):
    """With the joins and the learned prior. A name counts once for its compound. Means over the draws."""
    solutions, definition = (
        pd.read_csv(folder / "solutions.tsv", sep="\t", dtype=str),
        FingerprintDefinition(),
    )
    answers = {row.feature_id: standardise(row.smiles, definition)[0] for row in solutions.itertuples()}
    keys = np.random.default_rng(0).permutation(sorted({own.tautomer_key for own in answers.values()}))
    spectra, options = mkl_sop.read_spectra(folder / "spectra.mgf"), {"model": model, "tables_only": True}
    with tempfile.TemporaryDirectory() as scratch:
        # As one database, since the prior would learn which of two holds the answers.
        listed, whole, partial = (Path(scratch) / name for name in ("listed.tsv", "whole.db", "partial.db"))
        found = mkl_sop.identify(
            spectra, db=[database, folder / "structures.tsv"], top_k=0, fast=True, **options
        )
        found.identifications[["smiles"]].drop_duplicates().to_csv(listed, index=False)
        building = [sys.executable, "-m", "mkl_sop", "db", "build", listed, "--out", whole]
        subprocess.run(building, check=True, capture_output=True)
        table = parquet.read_table(whole)
        # A database stores no tautomer key that equals the InChIKey's first block.
        of_rows = [row["tautomer_key"] or row["inchikey"][:14] for row in table.to_pylist()]
        for share in SHARES_PRESENT:
            counts = []
            for draw in range(DRAWS):
                removed = np.roll(keys, draw * len(keys) // DRAWS)[round(share * len(keys)) :]
                kept = table.filter(~np.isin(of_rows, removed))
                parquet.write_table(kept, partial, row_group_size=2048)
                named = mkl_sop.identify(spectra, db=partial, **options).compounds.query("smiles != ''")
                is_wrong = ~np.array(
                    [
                        are_close(answers[row.compound_id], [standardise(row.smiles, definition)[0]])[0]
                        for row in named.itertuples()
                    ]
                )
                is_accepted = (named.q_value <= Q_VALUE).to_numpy()
                counts.append([len(named), is_wrong.sum(), is_accepted.sum(), is_wrong[is_accepted].sum()])
            names = "names", "names_wrong", "names_at_q", "wrong_at_q"
            yield {"set": "adducts", "method": f"study and prior, {share} of the answers present"} | dict(
                zip(names, np.mean(counts, axis=0), strict=True)
            )


def on_runs(model, database, folder):
    """A target is the feature of its run that has its precursor, and is nearest in time."""
    solutions = pd.read_csv(folder / "solutions.tsv", sep="\t")
    spectra = [
        spectrum
        for polarity in ("positive", "negative")
        for spectrum in mkl_sop.read_spectra(folder / "runs" / polarity, ion_mode=polarity)
    ]
    answers = []
    for target in solutions.itertuples():
        scans = (
            (abs(scan.retention_time - target.retention_time), scan.feature_id)
            for scan in spectra
            if Path(scan.source).name.startswith(f"{target.run}.")
            and abs(scan.precursor_mz / target.precursor_mz - 1) < SAME_SCAN_PPM * 1e-6
        )
        seconds, feature_id = min(scans)
        if seconds > SAME_SCAN_SECONDS:
            sys.exit(f"{target.feature_id} has no scan")
        answers.append((feature_id, target.smiles))
    for method, results in compared(model, spectra, [database, folder / "structures.tsv.gz"]):
        yield {"set": "casmi2022/runs", "method": method} | score(
            results, answers, mkl_sop.load_model(model)._definition
        )


def compared(model, spectra, databases):
    # Which database holds a candidate would give the answers away.
    options = {"db": databases, "tables_only": True, "top_k": 20, "learn_prior": False}
    yield "each feature alone", mkl_sop.identify(spectra, model=model, study=False, **options)
    yield "study", mkl_sop.identify(spectra, model=model, **options)
    control, bare = without_peaks(model, spectra)
    yield "study, no peaks", mkl_sop.identify(bare, model=control, **options)


if __name__ == "__main__":
    logging.getLogger("mkl_sop").setLevel(logging.ERROR)
    model_path, database_path, data = map(Path, sys.argv[1:])
    rows = [
        *on_adducts(model_path, database_path, data / "adducts"),
        *on_runs(model_path, database_path, data / "casmi2022"),
        *on_adducts_with_answers_removed(model_path, database_path, data / "adducts"),
    ]
    pd.DataFrame(rows).round(3).to_csv(sys.stdout, sep="\t", index=False, float_format="%g")
