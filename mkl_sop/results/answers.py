"""A compound's answer: the name, formula, class and level that annotated.tsv and compounds.tsv give it.

The answer is for readers who will not weigh the evidence, so it says no more than is credible. The first hit
is named only if `is_credible` holds. Otherwise the likeliest formula and the narrowest class are given, each
if its probability is at least `CREDIBLE`. Without a name, level 3 stands for a sure class and level 4 for a
sure formula.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from mkl_sop.chem.lipids import species_of
from mkl_sop.predictors.isotopes import WRONG_ISOTOPES
from mkl_sop.predictors.structure_classes import NO_CLASS
from mkl_sop.ranking.distribution import DECIMALS
from mkl_sop.ranking.levels import CREDIBLE, LIBRARY_MATCH, STANDARD, TENTATIVE, level_without_structure
from mkl_sop.ranking.lipids import Lipid
from mkl_sop.ranking.ranking import POOR_FIT, Ranking
from mkl_sop.results.columns import ANSWER_DTYPES, LIPID_DTYPES

Row = Mapping[str, Any]
_OF_A_STRUCTURE = "name", "smiles", "inchikey", "database_ids", "runner_up", "confidence", "confidence_close"


def answer_of(
    feature: Row, hits: Sequence[Row], formulas: Sequence[Row], *, has_distribution: bool = False
) -> dict[str, Any]:
    """Return a compound's answer, from its main feature's rows of the features, hits and formulas.

    The keys are those of `ANSWER_DTYPES` and `LIPID_DTYPES`, `adduct` and `database_ids`. The rows of earlier
    formats lack some columns.

    `has_distribution` says that the probabilities allow for noise and untried formulas, which those of older
    models do not. Without that, a formula also needs the support of fragment or isotope peaks.
    """
    answer: dict[str, Any] = dict.fromkeys(
        [*ANSWER_DTYPES, "adduct", "database_ids", *LIPID_DTYPES]
    ) | _classes(feature)
    if hits and is_credible(first := hits[0]):
        own = (
            row for row in formulas if (row["formula"], row["adduct"]) == (first["formula"], first["adduct"])
        )
        copied = "formula", "adduct", "confidence", "confidence_close", "smiles", "inchikey"
        return (
            answer
            | {name: first.get(name) for name in copied}
            | {
                "name": hit_label(first),
                "database_ids": first["database_id"],
                "level": first.get("level") or TENTATIVE,
                "runner_up": next(map(hit_label, hits[1:]), None),
                "formula_probability": next((row["probability"] for row in own), None),
            }
        )
    supported = 0.0
    for row in formulas[:1]:
        by_isotopes = row["isotope_fit"]
        is_supported = row["formula_fit"] >= POOR_FIT if by_isotopes is None else by_isotopes > WRONG_ISOTOPES
        supported = row["probability"] * (has_distribution or is_supported)
        if supported >= CREDIBLE:
            answer |= {
                "formula": row["formula"],
                "adduct": row["adduct"],
                "formula_probability": row["probability"],
            }
    if feature.get("level") in (STANDARD, LIBRARY_MATCH):
        return answer | {"name": feature["library_name"], "level": feature["level"]}
    of_class = feature["superclass_probability"] if answer["superclass"] else 0.0
    return answer | {"level": level_without_structure(of_class, supported)}


def with_lipid(answer: dict[str, Any], feature: Row, ranking: Ranking, lipid: Lipid | None) -> dict[str, Any]:
    """Return the answer with its lipid species, such as PC 34:2.

    The lipid's shorthand also replaces the name and the structure, unless a reference matches or the whole
    structure is credible. `confidence_close` is then the probability of the species.
    """
    if not ranking.distribution:
        return answer
    species_of_hit = species_of(ranking.hits[0].structure) if answer["smiles"] else None
    is_matched = answer["level"] in (STANDARD, LIBRARY_MATCH)
    if lipid and (species_of_hit == lipid.species or not is_matched):
        answer = answer | {"lipid_species": str(lipid.species), "lipid_confidence": lipid.confidence}
    keeps_structure = (
        species_of_hit and not species_of_hit.leaves_positions_open and answer["confidence"] >= CREDIBLE
    )
    if is_matched or keeps_structure or not (lipid or species_of_hit):
        return answer
    answer = answer | dict.fromkeys(_OF_A_STRUCTURE)
    if lipid is None:
        of_class = feature["superclass_probability"] if answer["superclass"] else 0.0
        return answer | {"level": level_without_structure(of_class, answer["formula_probability"])}
    formula = next(own for own in ranking.formulas if own.formula_ion.key == lipid.formula_ion.key)
    return answer | {
        "name": lipid.name,
        "level": TENTATIVE,
        "confidence": lipid.name_confidence,
        "confidence_close": lipid.confidence,
        "formula": lipid.formula_ion.formula_text,
        "adduct": str(lipid.formula_ion.ion.adduct),
        "formula_probability": round(formula.probability, DECIMALS),
    }


def is_credible(hit: Row) -> bool:
    """Return whether a row of identifications.tsv is sure enough to name its compound.

    It is if it matches a reference (level 1 or 2a), or if it has level 3 and it or a close isomer is more
    likely right than wrong. A hit of level 3 without any confidence, as with `--fast`, counts too, as nothing
    else could be said. It gets the flag "no confidence".
    """
    level = hit.get("level") or TENTATIVE
    confidence = next(
        (hit[name] for name in ("confidence_close", "confidence") if hit.get(name) is not None), 1
    )
    return level in (STANDARD, LIBRARY_MATCH) or (level == TENTATIVE and confidence >= CREDIBLE)


def hit_label(hit: Row) -> str:
    """Return the hit's name or, failing that, its database id or its InChIKey."""
    return str(hit["name"] or hit["database_id"] or hit["inchikey"])


def _classes(feature: Row) -> dict[str, Any]:
    """Return the answer's class columns. `class` is the narrowest level whose prediction is credible."""
    credible = [
        name
        for name in ("class", "superclass", "pathway")
        if feature.get(name) not in (None, "", NO_CLASS) and feature[f"{name}_probability"] >= CREDIBLE
    ]
    if not credible:
        return {}
    return {
        "class": feature[credible[0]],
        "class_probability": feature[f"{credible[0]}_probability"],
        "superclass": feature["superclass"] if "superclass" in credible else None,
    }
