"""Write mkl_sop/bundled/example.mgf: spectra composed from textbook fragment formulas.

Nothing here was measured. Each m/z is computed from a formula, and the intensities are round guesses.
"""

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.common_adducts import bare
from mkl_sop.chem.formula import parse_formula
from mkl_sop.support.files import BUNDLED, write_text

# Name, molecular formula, adduct, and each fragment ion's formula with an intensity.
EXAMPLES = [
    ("caffeine", "C8H10N4O2", "[M+H]+", "C6H8N3O 100, C5H8N3 25, C5H5N3O 5, C4H7N2 8, C3H5N2 6"),
    (
        "tryptophan",
        "C11H12N2O2",
        "[M+H]+",
        "C11H10NO2 90, C11H8NO 10, C10H11N2 15, C9H8NO 100, C10H10N 25, C9H10N 15, C8H8N 45",
    ),
    (
        "atrazine",
        "C8H14ClN5",
        "[M+H]+",
        "C5H9ClN5 100, C3H5ClN5 10, C5H8N5 10, C4H7ClN3 25, C2H3ClN3 30, C4H6N3 30, CH4ClN2 15, C2H2N3 15",
    ),
    ("acetylcholine", "C7H16NO2", "[M]+", "C4H7O2 100, C3H10N 15, C2H3O 10"),
    ("citric acid", "C6H8O7", "[M-H]-", "C6H5O6 5, C5H5O4 8, C5H3O3 100, C3H3O3 50, C4H5O2 35, C3H5O 8"),
    ("quercetin", "C15H10O7", "[M-H]-", "C14H9O6 10, C8H3O5 45, C7H3O4 100, C7H5O2 30, C6H3O2 25"),
]


def compose() -> str:
    lines = [
        "# Composed from well-known fragment formulas, not measured. For trying mkl-sop, not for judging it."
    ]
    for number, (name, formula, adduct_text, fragments) in enumerate(EXAMPLES, 1):
        adduct = parse_adduct(adduct_text)
        ions = [fragment.split() for fragment in fragments.split(", ")]
        peaks = sorted((bare(adduct.charge).mz(parse_formula(ion).mass), height) for ion, height in ions)
        lines += [
            "",
            "BEGIN IONS",
            f"FEATURE_ID=example-{number}",
            f"TITLE={name} (composed, not measured)",
            f"PEPMASS={adduct.mz(parse_formula(formula).mass):.4f}",
            f"CHARGE=1{adduct_text[-1]}",
            f"ADDUCT={adduct}",
            *(f"{mz:.4f} {height}" for mz, height in peaks),
            "END IONS",
        ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    write_text(BUNDLED / "example.mgf", compose())
