"""A study's positive and negative exports give one table of compounds."""

import json
import tracemalloc

import pandas as pd
import pytest

import mkl_sop
from tests import composed
from tests.study.composed_study import (
    FALLING,
    METADATA,
    ONE,
    OTHER,
    RISING,
    ROWS,
    SAMPLES,
    SPECTRA,
    ion,
    mz_of,
    mzmine_table,
    scan,
    with_confidence,
)


@pytest.fixture
def both(model, write, world):
    """Both exports number their features from 1. Only ONE is seen in both at one time."""

    def negative(name, smiles, seconds):
        peaks = composed.peaks_of(smiles, "[M-H]-")
        return scan(name, mz_of(smiles, "[M-H]-"), seconds, peaks, ionmode="negative")

    spectra = [
        write("pos.mgf", ion(1, ONE, "[M+H]+", 60) + ion(2, OTHER, "[M+H]+", 200)),
        write("neg.mgf", negative(1, OTHER, 400) + negative(2, ONE, 61)),
    ]
    rows = {
        "pos": [(1, mz_of(ONE), 60, RISING), (2, mz_of(OTHER), 200, FALLING)],
        "neg": [(1, mz_of(OTHER, "[M-H]-"), 400, FALLING), (2, mz_of(ONE, "[M-H]-"), 61, RISING)],
    }
    quant = [
        write(f"{mode}.csv", mzmine_table(own, [name.replace(".", f"_{mode}.") for name in SAMPLES]))
        for mode, own in rows.items()
    ]
    db = write("a.tsv", composed.table_text(sorted({*composed.MOLECULES, ONE, OTHER})))
    options = {"quant": quant, "metadata": write("samples.tsv", METADATA), "db": db}
    return lambda **own: mkl_sop.identify(spectra, model=with_confidence(model), **options | own), quant


@pytest.mark.usefixtures("prior_share")
def test_a_compound_of_both_polarities_has_one_row_with_its_summed_areas(both, tmp_path):
    identify, quant = both
    results = identify(out=tmp_path / "out", export="all")
    compounds, answers = results.compounds, results.annotated
    assert compounds.n_features.tolist() == [2, 1, 1]
    assert (compounds.smiles[0], sorted(compounds.ions[0].split(" | "))) == (ONE, ["[M+H]+", "[M-H]-"])
    assert compounds.loc[0, SAMPLES].tolist() == [2000 * area for area in RISING]
    assert compounds.loc[0, ["mean_a", "mean_b", "mean_Blank"]].tolist() == pytest.approx(
        [3000, 56000 / 3, 0]
    )
    assert [name[-7:] for name in answers.file] == ["pos.mgf"] * 2 + ["neg.mgf"] * 2
    assert (answers.id_in_file.tolist(), answers.feature_id.is_unique) == (list("1212"), True)
    assert compounds.confidence[0] > identify(study=False).compounds.confidence[[0, 3]].max()
    pd.testing.assert_frame_equal(mkl_sop.load_results(tmp_path / "out").compounds, compounds)
    swapped = identify(quant=quant[::-1]).compounds.set_index("compound_id").loc[compounds.compound_id]
    pd.testing.assert_frame_equal(swapped.reset_index(), compounds)


def test_a_table_without_spectra_of_its_own_is_refused(annotate, write):
    quant = [write(name, mzmine_table(ROWS)) for name in ("a.csv", "b.csv")]
    with pytest.raises(mkl_sop.MklSopError, match=r"b\.csv: has no spectra of its own"):
        annotate(SPECTRA, quant=quant)


def test_the_areas_by_sample_are_in_the_form_of_metaboanalyst_and_r(annotate, write, tmp_path):
    tables = {"quant": write("quant.csv", mzmine_table(ROWS)), "metadata": write("samples.tsv", METADATA)}
    compounds = annotate(SPECTRA, out=tmp_path / "out", **tables).compounds
    table = pd.read_csv(tmp_path / "out/compound_areas.csv")
    assert table.iloc[:, :2].to_numpy().tolist() == [[name, name.split("_")[0]] for name in SAMPLES]
    assert table.iloc[:, 2:].to_numpy().T.tolist() == compounds[SAMPLES].to_numpy().tolist()
    assert table.columns.str.fullmatch("[A-Za-z][A-Za-z0-9_]*").all()
    assert [name.rpartition("_")[2] for name in table.columns[2:]] == compounds.compound_id.tolist()
    in_blanks = compounds.in_blanks == "yes"
    assert compounds.compound_id[in_blanks].tolist() == ["7"]
    assert table.columns[2:].str.startswith("blank_").tolist() == in_blanks.tolist()


def test_a_sample_without_a_group_is_named_in_a_note(annotate, write):
    metadata = write("samples.tsv", METADATA.replace("a_2.mzML\ta", "a_2.mzML\t"))
    notices = annotate(SPECTRA, quant=write("quant.csv", mzmine_table(ROWS)), metadata=metadata).notices
    assert "These samples have no diet, and are no blanks: a_2.mzML." in notices


def test_inspect_shows_a_table_of_areas(cli, write):
    path = write("quant.csv", mzmine_table(ROWS))
    seen = json.loads(cli("inspect", path, "--json").out)
    assert (seen["kind"], seen["count"]) == ("areas", len(ROWS))
    assert seen["items"][-1] == {
        **{"id": "9", "mz": 432.1234, "retention_time": 300},
        **{"samples": SAMPLES, "areas": [1000, 1000, 1000, 1000, 3000, 1000]},
    }
    assert "a_2.mzML = 2000.0" in cli("inspect", path).out


def test_a_fragment_has_its_ion_but_no_adduct(annotate, write):
    results = annotate(SPECTRA, quant=write("quant.csv", mzmine_table(ROWS)))
    feature = results.features.set_index("feature_id").loc["5"]
    assert (feature.relation, results.annotated.set_index("feature_id").adduct["5"]) == ("fragment", "")
    assert f"{feature.fragment_ion} (fragment)" in results.compounds.ions[0]
    assert feature.fragment_ion.startswith("C")


def test_a_table_without_the_spectras_ids_joins_by_mass_and_time(annotate, write):
    rows = "".join(f"{mz + 0.001},{seconds + 2},{name}\n" for name, mz, seconds, _ in ROWS[::-1])
    results = annotate(SPECTRA, quant=write("quant.csv", f"m/z,RT (s),leaf\n{rows}"))
    with_spectrum = results.annotated[results.features.n_spectra > 0]
    assert (
        with_spectrum.leaf.tolist() == with_spectrum.feature_id.astype(int).tolist() == [7, 6, 5, 4, 3, 2, 1]
    )
    assert any("7 of its 9 rows are joined by m/z and time" in text for text in results.notices)


def test_a_row_of_a_neutral_mass_joins_a_spectrum_of_any_of_its_ions(annotate, write):
    table = f"FEATURE_ID,RT,PEPMASS,ADDUCT,MaxIntensity,leaf\n2,60,{composed.mass_of(ONE)},ION=[M+H]+,5,5\n"
    answers = annotate(SPECTRA[1:2], quant=write("quant.csv", table)).annotated
    assert answers[["feature_id", "leaf"]].to_numpy().tolist() == [["2", 5]]


def test_features_of_one_mass_and_time_take_memory_in_step_with_their_number(annotate, write):
    def peak_memory(count):
        rows = [(n, mz_of(ONE, ("[M+H]+", "[M+Na]+")[n % 2]), 60, RISING) for n in range(count)]
        tracemalloc.start()
        annotate([ion(0, ONE, "[M+H]+", 60)], quant=write("quant.csv", mzmine_table(rows)), tables_only=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    peak_memory(2)
    assert peak_memory(800) < 6 * peak_memory(200)
