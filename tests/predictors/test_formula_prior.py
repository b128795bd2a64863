"""Which formulas are plausible, before and after the precursor's isotopes are seen."""

import numpy as np
import pytest
from rdkit import Chem
from scipy import special

import mkl_sop
from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.decomposition import ELEMENTS, decompose
from mkl_sop.chem.formula import parse_formula
from mkl_sop.predictors import compositions
from mkl_sop.predictors.formula_prior import (
    MixturePrior,
    _read_formulas,
    as_counts,
    count_keys,
    formula_keys,
    starter_formula_prior,
)
from mkl_sop.predictors.isotopes import IsotopeModel, expected_heights


def counts_of(*texts):
    return as_counts(map(parse_formula, texts))


def test_a_formula_is_known_only_with_all_its_elements():
    prior, formulas = (
        MixturePrior.of(["C2H8OSi", "C6H6"]),
        map(parse_formula, ["C2H8OSi", "C2H8O", "C6H6", "C6H6U"]),
    )
    assert prior.knows(formula_keys(formulas)).tolist() == [True, False, True, False]
    assert prior.knows(count_keys(counts_of("C6H6"))).all()


def test_many_formulas_are_read_as_each_is():
    texts = ["C6H6", "C2H8OSi", "CH4", "C12H4Cl6O", "ClH", "C63H88CoN14O14P", "C"]
    counts, keys = _read_formulas(texts)
    formulas = list(map(parse_formula, texts))
    assert (counts.tolist(), keys.tolist()) == (as_counts(formulas).tolist(), formula_keys(formulas).tolist())


def test_a_formulas_relatives_are_the_known_ones_around_it_and_not_itself():
    prior = MixturePrior.of(["C6H6", "C7H8", "C7H8O", "C8H10", "C20H40"])
    relatives = prior.relatives(count_keys(counts_of("C7H8", "C20H40", "C21H42")))
    np.testing.assert_allclose(np.expm1(relatives), [3, 0, 1])


def test_the_compiled_mixture_is_the_sum_of_its_components():
    prior, counts = starter_formula_prior(), decompose(500.2, 500.205, 0)
    of_components = compositions._monomials(counts) @ prior.gaussians
    of_components += prior.rare_elements[compositions._rare_places(counts)].sum(axis=1)
    np.testing.assert_allclose(prior.composition(counts), special.logsumexp(of_components, axis=1), atol=1e-6)


def test_the_mixture_is_a_probability_over_formulas():
    fatty_acids = [f"C{n}H{2 * n - 2 * bonds}O2" for n in range(8, 30) for bonds in range(4)]
    grid = [
        f"C{c}H{2 * c + 2 + n - 2 * rings}N{n}O{o}"
        for c in range(4, 40)
        for rings in range(5)
        for n in (0, 1)
        for o in range(5)
    ]
    assert np.exp(MixturePrior.of(fatty_acids).composition(counts_of(*grid))).sum() == pytest.approx(
        1, abs=0.1
    )


@pytest.mark.parametrize(
    ("formula", "adduct"), [("C53H84O23", "[M+HCOO]-"), ("C33H26O9", "[2M+Na]+"), ("C37H52O8", "[M+K]+")]
)
def test_a_heavy_natural_product_of_unknown_adduct_is_among_the_annotated_formulas(
    formula, adduct, monkeypatch
):
    monkeypatch.setattr("mkl_sop.results.rows._FORMULAS_KEPT", 1000)
    ion = parse_adduct(adduct)
    spectrum = mkl_sop.Spectrum(
        [101.0239],
        [1],
        precursor_mz=ion.mz(parse_formula(formula).mass),
        polarity="positive" if ion.sign > 0 else "negative",
    )
    formulas = mkl_sop.identify(spectrum, db=["CCO"], jobs=1, tables_only=True).formulas
    assert [formula, adduct] in formulas[["formula", "adduct"]].to_numpy().tolist()


def slow_heights(formula):
    table, heights = Chem.GetPeriodicTable(), np.ones(1)
    for symbol, count in formula.atoms:
        first = table.GetMostCommonIsotope(symbol)
        of_atom = np.array([table.GetAbundanceForIsotope(symbol, first + step) for step in range(5)])
        for _ in range(count):
            heights = np.convolve(heights, of_atom / of_atom[0])[:5]
    return heights


def test_isotope_heights_follow_from_natural_abundances():
    texts = "C20", "Cl2", "C21H30N3O5S3", "C12H6Br4O", "C60H100O25PF3I"
    heights = expected_heights(counts_of(*texts), ELEMENTS)
    np.testing.assert_allclose(heights, [slow_heights(parse_formula(text)) for text in texts], atol=1e-9)
    np.testing.assert_allclose(heights[0, :3], [1, 0.216, 0.0222], rtol=0.02)


@pytest.mark.parametrize(
    ("heights", "low", "high"),
    [
        ([100, 11, 33], -0.2, 0),
        ([100], 0, 0),
        ([100, 11, 1], -4, -3.5),
        ([100, 11], -4, -3.5),
        ([100, 90, 900], -8, -7),
    ],
    ids=["right", "no pattern", "no chlorine", "a tall peak is missing", "bounded"],
)
def test_an_isotope_pattern_costs_little_unless_it_contradicts_the_formula(heights, low, high):
    pattern = tuple((200.0 + step, height) for step, height in enumerate(heights))
    assert low <= IsotopeModel(0.02, 0.15, 0.02, 1.0).fit(pattern, parse_formula("C10H13ClO2")) <= high


def test_the_fitted_errors_tell_one_sulphur_from_none():
    pattern = ((200.0, 100), (201.0, 11.2), (202.0, 4.7))
    with_sulphur, without = (
        IsotopeModel().fit(pattern, parse_formula(text)) for text in ("C10H18NOS", "C10H18NO3")
    )
    assert with_sulphur > -0.5 > -3 > without
