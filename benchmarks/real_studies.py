"""The names that `identify` gives in three real studies, and to drugs that are mixed into one of them.

python benchmarks/real_studies.py BENCHMARK_MODEL DATA

The studies are run as a user would, with the bundled model and the starter database. The drugs are ranked by
the `benchmark.model` of a benchmark on the folder casmi2016_training of DATA, which has not seen them.
"""

import gzip
import logging
import re
import sys
import tempfile
from pathlib import Path

import pandas as pd

import mkl_sop
from mkl_sop.chem.close_isomers import are_close
from mkl_sop.chem.fingerprints import FingerprintDefinition
from mkl_sop.chem.structures import standardise

HALOGEN = re.compile(r"F(?!e)|Cl|Br|I(?![nr])")
# A screening compound is one that only ChEBI lists, under a code or a name longer than this.
LONG_NAME = 60
EVERY_NTH_DRUG = 4
WITH_AND_WITHOUT_PRIOR = {"every default": {}, "--no-prior": {"learn_prior": False}}


def judged(results, solutions):
    """Of the features with a solution: how many have the right first hit, a name, and which kind of name."""
    hits, answers = (table.set_index("feature_id") for table in (results.best_hits, results.annotated))
    counts = dict.fromkeys(["first_hit_right", "names", "names_right", "names_close", "names_wrong"], 0)
    for feature_id, smiles in solutions[["feature_id", "smiles"]].to_numpy():
        if found := hits.smiles.fillna("")[feature_id]:
            answer, first = (standardise(text, FingerprintDefinition())[0] for text in (smiles, found))
            is_right = answer.is_same_compound(first)
            kind = "right" if is_right else "close" if are_close(answer, [first])[0] else "wrong"
            counts["first_hit_right"] += is_right
            for name in ("names", f"names_{kind}") if answers.smiles[feature_id] else ():
                counts[name] += 1
    return {"queries": len(solutions)} | counts


def on_liver(folder):
    solutions, spectra = pd.read_csv(folder / "solutions.tsv", sep="\t"), folder / "positive.mgf.gz"
    for run, options in WITH_AND_WITHOUT_PRIOR.items():
        results = mkl_sop.identify(spectra, tables_only=True, **options)
        yield {"set": folder.name, "run": run} | judged(results, solutions)
    # Alone, the other features have no say, so they are left out.
    solved = [own for own in mkl_sop.read_spectra(spectra) if own.feature_id in set(solutions.feature_id)]
    results = mkl_sop.identify(solved, tables_only=True, study=False)
    yield {"set": folder.name, "run": "--no-study"} | judged(results, solutions)


def on_bacteria(folder):
    tables = {"quant": folder / "quant.csv", "metadata": folder / "metadata.tsv"}
    for run, options in WITH_AND_WITHOUT_PRIOR.items():
        results = mkl_sop.identify(folder / "spectra.mgf.gz", tables_only=True, **tables, **options)
        named = results.compounds.query("name != ''")
        unnamed = results.annotated[results.features.n_spectra > 0].query("name == ''")
        undescribed = unnamed[(unnamed.formula == "") & (unnamed["class"] == "")]
        only_in_chebi = ~named.database_ids.str.contains("CID:|LM")
        is_screening = only_in_chebi & ((named.name.str.len() > LONG_NAME) | named.name.str.match("LSM-"))
        is_halogenated = named.formula.str.contains(HALOGEN)
        yield {
            "set": folder.name,
            "run": run,
            "names": len(named),
            "halogenated": is_halogenated.sum(),
            "halogenated_or_screening": (is_halogenated | is_screening).sum(),
            "unnamed_spectra": len(unnamed),
            "without_formula_or_class": len(undescribed),
            "without_family_too": undescribed.family_id.isna().sum(),
        }


def on_worm_lipids(folder):
    """The authors' species are putative. Where they name chains, the totals are compared."""
    theirs = pd.read_csv(folder / "species.tsv", sep="\t")
    ours = theirs.merge(
        mkl_sop.identify(folder / "spectra.mgf.gz", tables_only=True).annotated, on="feature_id"
    )
    given = ours[ours.lipid_species != ""]
    agreeing = (given.lipid_species == given.species).sum()
    yield {
        "set": folder.name,
        "run": "every default",
        "queries": len(theirs),
        "names": len(given),
        "names_right": agreeing,
    }


def on_drugs_among_bacteria(model, drugs, bacteria):
    solutions = pd.read_csv(drugs / "solutions.tsv", sep="\t")[::EVERY_NTH_DRUG]
    blocks = re.findall(r"BEGIN IONS.*?END IONS\n", (drugs / "spectra.mgf").read_text(), re.S)
    chosen = [own for own in blocks if re.search(r"FEATURE_ID=(\S+)", own)[1] in set(solutions.feature_id)]
    subsets = {"drugs": solutions, "halogenated drugs": solutions[solutions.smiles.str.contains(HALOGEN)]}
    with tempfile.TemporaryDirectory() as folder:
        mixed = Path(folder) / "mixed.mgf"
        mixed.write_text(
            gzip.decompress((bacteria / "spectra.mgf.gz").read_bytes()).decode() + "".join(chosen)
        )
        for run, options in WITH_AND_WITHOUT_PRIOR.items():
            results = mkl_sop.identify(mixed, model=model, tables_only=True, **options)
            for name, own in subsets.items():
                yield {"set": f"{name} in {bacteria.name}", "run": run} | judged(results, own)


if __name__ == "__main__":
    logging.getLogger("mkl_sop").setLevel(logging.ERROR)
    model_path, data = map(Path, sys.argv[1:])
    rows = [
        *on_liver(data / "studies/mouse_liver"),
        *on_bacteria(data / "studies/ecoli_iron"),
        *on_worm_lipids(data / "studies/worm_lipids"),
        *on_drugs_among_bacteria(model_path, data / "casmi2016_training", data / "studies/ecoli_iron"),
    ]
    pd.DataFrame(rows).to_csv(sys.stdout, sep="\t", index=False, float_format="%g")
