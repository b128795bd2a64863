from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mkl_sop.chem.adducts import parse_adduct
from mkl_sop.chem.formula import Formula, parse_formula
from mkl_sop.support.errors import ParseError

SPELLINGS = {
    "[M+H]+": ["M+H", "[M+H]", "(M+H)+", "[M + H]+", "[M+H]1+", "[m+h]+", "M+H+", "[M+H]⁺", "[M+H]+1"],
    "[M-H]-": ["M-H", "[M−H]−", "[M-H]1-", "[M–H]"],
    "[M+HCOO]-": ["[M+FA-H]-", "[M+CH2O2-H]-", "[M+CHO2]-", "[M-H+HCOOH]-", "M+formate", "[M+HCO2]-"],
    "[M+CH3COO]-": ["[M+Hac-H]-", "[M+OAc]-", "[M+C2H3O2]-", "[M+CH3COOH-H]-"],
    "[M+NH4]+": ["[M+H3N+H]+", "M+NH4", "[M+H4N]+"],
    "[M+H-H2O]+": ["[M-H2O+H]+", "M-H2O+H", "[M-OH]+", "M-H20+H", "[M-(H2O)+H]+"],
    "[M+Na]+": ["[M+NA]+", "M+Na"],
    "[M]+": ["M+", "[M]+*", "[M]+•", "[Cat]+", "[M-e]+"],
    "[M+2H]2+": ["[M+2H]++", "M+2H", "[M+H+H]+2", "[M+2H]+2"],
    "[2M+H]+": ["2M+H"],
    "[M+?]-": ["[M + ?]-"],
}


@pytest.mark.parametrize(("canonical", "text"), [(c, t) for c, texts in SPELLINGS.items() for t in texts])
def test_an_adduct_is_known_by_its_composition(canonical, text):
    assert str(parse_adduct(text)) == canonical
    assert parse_adduct(text) == parse_adduct(canonical)


@pytest.mark.parametrize(
    ("adduct", "mz"),
    [("[M+H]+", 195.08765), ("[M-H]-", 193.07310), ("[M+2H]2+", 98.04746), ("[2M+Na]+", 411.14997)],
)
def test_caffeines_ions_have_their_known_mz(adduct, mz):
    mass = parse_formula("C8H10N4O2").mass
    assert parse_adduct(adduct).mz(mass) == pytest.approx(mz, abs=1e-5)
    assert parse_adduct(adduct).molecule_mass(mz) == pytest.approx(mass, abs=2e-5)


@pytest.mark.parametrize("text", ["", "caffeine", "[M+Xy]+", "[M+H+2i]+", "[M]", "[M+H]0+", "[M+H]+ [M+Na]+"])
def test_what_is_no_adduct_is_refused(text):
    with pytest.raises(ParseError):
        parse_adduct(text)


@pytest.mark.parametrize(
    ("text", "hill"),
    [("CH3COOH", "C2H4O2"), ("[C5H14NO]+", "C5H14NO"), ("C6 H5 Cl", "C6H5Cl"), ("HCl", "ClH")],
)
def test_a_formula_is_written_in_hill_order(text, hill):
    assert str(parse_formula(text)) == hill


@pytest.mark.parametrize("text", ["", "C0", "c6h6", "C6H5Xx", "C6H6.HCl", "(CH2)n"])
def test_what_is_no_formula_is_refused(text):
    with pytest.raises(ParseError):
        parse_formula(text)


def texts(*pieces):
    return st.one_of(st.text(max_size=30), st.lists(st.sampled_from(pieces), max_size=9).map("".join))


@given(texts("C", "H", "Cl", "Na", "D", "0", "2", "99999", "+", "-", "[", "]", " ", "٣"))
def test_any_text_is_a_formula_or_a_parse_error(text):
    with suppress(ParseError):
        assert parse_formula(text).mass > 0


@given(
    texts(
        "[M",
        "M",
        "2",
        "0",
        "+",
        "-",
        "+H",
        "-H2O",
        "+Na",
        "+FA",
        "+?",
        "-e",
        "+H0",
        "]",
        "]+",
        "]2-",
        "ſ",
        "İ",
    ),
    st.sampled_from([None, 1, -1]),
)
def test_any_text_is_an_adduct_or_a_parse_error(text, sign):
    try:
        adduct = parse_adduct(text, sign)
    except ParseError:
        return
    assert parse_adduct(str(adduct)) == adduct


@given(st.dictionaries(st.sampled_from(["C", "H", "N", "O", "Cl", "Co"]), st.integers(1, 200), min_size=1))
def test_a_formula_reads_back(counts):
    assert parse_formula(str(Formula.of(counts))) == Formula.of(counts)
