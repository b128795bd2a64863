import pytest

import mkl_sop
from mkl_sop.chem.fingerprints import FingerprintDefinition, tanimoto
from mkl_sop.databases.neighbours import CandidateRule, FormulaIndex
from mkl_sop.databases.sets import open_databases
from mkl_sop.io.spectra.inputs import MetadataDefaults, blocks_from
from mkl_sop.libraries.cleaning import clean_library
from mkl_sop.support.monitor import SilentMonitor
from tests import composed
from tests.chem.test_structures import WARFARIN
from tests.composed import CAFFEINE, CAFFEINE_MZ, SEEN, block, library_text, spectrum_block

DEFINITION = FingerprintDefinition()


def cleaned(path):
    return clean_library(blocks_from(path, MetadataDefaults(), SilentMonitor()), set(), DEFINITION, 15)


@pytest.fixture
def train(world, write):
    return lambda text, **options: mkl_sop.train(
        write("library.mgf", text), db=world / "structures.tsv", **options
    )


@pytest.fixture
def index(world):
    return FormulaIndex(open_databases([world / "structures.tsv"], DEFINITION, SilentMonitor(), 1))


def test_both_polarities_get_kernel_weights_and_a_held_out_accuracy(model):
    assert model.polarities == ("positive", "negative")
    for polarity, weights in model.kernel_weights.items():
        assert min(weights.values()) >= 0
        assert sum(weights.values()) == pytest.approx(1)
        held_out = model.info["polarities"][polarity]["held_out"]
        assert held_out["queries"] >= held_out["top_1"] > held_out["top_1_no_peaks"]


def test_rules_draw_all_some_or_the_most_similar_of_one_pool(world, index):
    structure = cleaned(world / "library.mgf").examples[40].structure
    pool, some, nearest, none = (
        CandidateRule.parse(rule).draw(index, structure) for rule in ("all", "random:8", "similar:8", "none")
    )
    assert (len(pool), len(some), none) == (128, 8, [])
    assert set(some) < set(pool)
    pool, some, nearest = (
        sorted(tanimoto(structure.fingerprint, [one.fingerprint for one in members]))
        for members in (pool, some, nearest)
    )
    assert nearest == pool[-8:] != some


def test_a_training_set_has_isomers_first_and_never_the_compound(world, index):
    for example in cleaned(world / "library.mgf").examples[::17]:
        structure = example.structure
        others = index.training_set(structure, least=12, most=20)
        isomers = sum(composed.mass_of(one) == structure.formula.mass for one in composed.MOLECULES) - 1
        assert [one.formula == structure.formula for one in others] == [True] * isomers + [False] * (
            12 - isomers
        )
        assert structure.block not in {one.block for one in others}


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"smiles": None}, "no structure"),
        ({"smiles": "C1CC"}, "unusable structure"),
        ({"pepmass": 250}, "precursor does not match the structure"),
        ({"pepmass": None, "adduct": None}, "neither precursor nor adduct"),
        ({"peaks": [(CAFFEINE_MZ, 100)]}, "no fragment peaks"),
        ({"peaks": [(83.5, 100), (110.4, 50)]}, "peaks do not fit the formula"),
    ],
)
def test_an_unusable_spectrum_is_dropped_with_its_line_and_reason(write, fields, reason):
    good = {"smiles": CAFFEINE, "pepmass": CAFFEINE_MZ, "adduct": "M+H"}
    library = cleaned(write("a.mgf", block(**good) + block(**good | fields)))
    assert [(one.line, one.reason) for one in library.dropped] == [(9, reason)]
    assert [one.spectra for one in library.examples] == [1]


@pytest.mark.parametrize(
    ("fields", "repair"),
    [
        ({"pepmass": None}, "missing precursor"),
        ({"pepmass": 195}, "inaccurate precursor"),
        ({"adduct": None}, "adduct inferred"),
        ({"adduct": "M+Na"}, "adduct corrected"),
        ({"smiles": f"{CAFFEINE}.Cl"}, "salt"),
    ],
)
def test_a_flawed_record_is_repaired_from_its_structure(write, fields, repair):
    library = cleaned(
        write("a.mgf", block(**{"smiles": CAFFEINE, "pepmass": CAFFEINE_MZ, "adduct": "M+H"} | fields))
    )
    assert [str(example.samples[0].adduct) for example in library.examples] == ["[M+H]+"]
    assert repair in " ".join(library.repairs)


def test_excluding_a_structure_also_excludes_its_tautomers_and_salts(train, write):
    kept = library_text(SEEN[:9], ["[M+H]+"])
    extra = spectrum_block(WARFARIN[0], smiles=WARFARIN[0]) + spectrum_block(SEEN[9], smiles=f"{SEEN[9]}.Cl")
    excluded = train(kept + extra, exclude=write("out.smi", f"{WARFARIN[1]}\n{SEEN[9]}\n"))
    assert excluded.info["spectra_dropped"] == {"excluded structure": 2}
    assert (excluded._rankers[1].fingerprint.weights != train(kept)._rankers[1].fingerprint.weights).nnz == 0


def test_an_exclusion_that_cannot_be_read_stops_training(train, write):
    with pytest.raises(mkl_sop.MklSopError, match=r"line 3.*cannot be excluded"):
        train(library_text(SEEN[:4]), exclude=write("out.csv", "smiles\nCCO\nC1CC\n"))


def test_annotations_give_structures_by_name(train, write, caplog):
    names = ["NAME 0", "name 1; 20 eV", "name 2 M+H", "something else"]
    text = "".join(spectrum_block(smiles, name=name) for smiles, name in zip(SEEN, names, strict=False))
    model = train(text, annotations=write("sheet.tsv", composed.table_text(SEEN)))
    assert model.info["spectra_dropped"] == {"no structure": 1}
    assert model.info["polarities"]["positive"]["compounds"] == 3
    assert "no structure for 'something else'" in caplog.text


def test_annotations_join_by_id_unless_the_names_differ(train, write, caplog):
    labels = [{"feature_id": 1}, {"feature_id": 2, "name": "b_20eV"}, {"feature_id": 3, "name": "c;O"}]
    text = "".join(spectrum_block(smiles, **label) for smiles, label in zip(SEEN, labels, strict=False))
    rows = "".join(f"X{n},{n + 1},{'abc'[n]},{SEEN[n]}\n" for n in range(3))
    model = train(text, annotations=write("sheet.csv", "compound_id,feature_id,name,smiles\n" + rows))
    assert model.info["spectra_dropped"] == {"no structure": 1}
    assert "no structure for 'c;O'" in caplog.text


def test_several_libraries_train_together_and_a_small_one_is_warned_of(world, write, caplog):
    paths = [write("a.mgf", library_text(SEEN[:5])), write("b.mgf.gz", library_text(SEEN[3:8]))]
    fit = mkl_sop.train(paths, db=world / "structures.tsv").info["polarities"]["negative"]
    assert (fit["compounds"], fit["spectra"], fit["held_out"]) == (8, 10, None)
    assert "too small a number to use alone" in caplog.text


def test_a_model_declines_a_polarity_that_it_never_saw(train, world):
    positive = train(library_text(SEEN[:5], ["[M+H]+"]))
    spectrum = mkl_sop.Spectrum([100.05], [1], precursor_mz=200.05, polarity="negative")
    features = mkl_sop.identify(spectrum, model=positive, db=world / "structures.tsv").features
    assert features.reason.tolist() == ["the model was not trained on negative ions"]


def test_a_library_without_structures_says_so(train):
    with pytest.raises(mkl_sop.MklSopError, match="3 of 3 spectra were dropped for: no structure"):
        train(block(pepmass=CAFFEINE_MZ) * 3)


def test_a_model_never_takes_the_place_of_its_library(train, tmp_path):
    with pytest.raises(mkl_sop.MklSopError, match="exists and is not a model"):
        train(library_text(SEEN[:4]), out=tmp_path / "library.mgf")
