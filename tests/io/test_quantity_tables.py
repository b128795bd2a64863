"""Every program's table of areas, and tables as people edit them."""

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mkl_sop
from mkl_sop.io.tables.numbers import DecimalSigns
from mkl_sop.io.tables.quantities import read_quantities
from mkl_sop.support.monitor import SilentMonitor
from tests.study.composed_study import ROWS, mzmine_table

TABLES = {
    "MZmine 2": "row ID;row m/z;row retention time;s1 Peak height;s1 Peak area;s2 Peak area;\n"
    "7;200,5;1,5;9;1.000,5;;\n",
    "MZmine 3": "id,mz,area,rt,datafile:s1:mz,datafile:s1:area,datafile:s2:area\n"
    "7,200.5,9,1.5,200.4,1.0005E3,\n",
    "MS-DIAL": "\t\t\tClass\tA\tB\tNA\n\t\t\tBatch ID\t1\t1\tAverage\n"
    "Alignment ID\tAverage Rt(min)\tAverage Mz\tMS/MS spectrum\ts1\ts2\tA\n"
    "7\t1.5\t200.5\t50:1\t1000.5\tnull\t9\n",
    "MetaboScape": "SHARED_NAME,FEATURE_ID,RT,PEPMASS,ADDUCT,KEGG,CAS,MaxIntensity,s1,s2\n"
    "1,7,90,199.492724,ION=[M+H]+,,,9,1000.5,\n",
    "Progenesis": ",,,Normalised abundance,,Raw abundance,,\n,,,A,B,A,B,\n"
    'Compound,m/z,Retention time (min),s1,s2,s1,s2,Accepted Compound ID\n7,200.5,1.5,"1,000.5",,9,9,\n',
    "XCMS": '"","mzmed","rtmed","rtmin","rtmax","npeaks","KO","WT","ms_level","s1","s2"\n'
    '"7",200.5,90,80,95,2,1,1,1,1000.5,NA\n',
    "XCMS by write.table": "mzmed\trtmed\tnpeaks\tsample\ts1\ts2\n7\t200.5\t90\t2\t2\t1000.5\tNA\n",
    "CAMERA": "name,mz,mzmin,mzmax,rt,rtmin,rtmax,npeaks,all,s1,s2,isotopes,adduct,pcgroup\n"
    "7,200.5,200.4,200.6,90,80,95,1,1,1000.5,NA,[1][M]+,,3\n",
    "asari": "id_number\tmz\trtime\trtime_left_base\tsnr\tdetection_counts\ts1\ts2\n"
    "7\t200.5\t90\t80\t12\t1\t1000.5\t\n",
    "asari, reordered": "s1\tid_number\tmz\trtime\tdetection_counts\tcSelectivity\ts2\tgoodness_fitting\n"
    "1000.5\t7\t200.5\t90\t1\t0.9\t\t0.8\n",
    "Compound Discoverer": "Name,Calc. MW,m/z,RT [min],Area (Max.),Area: s1 (F1),Area: s2 (F2)\n"
    "7,199.49,200.5,1.5,9,1000.5,\n",
    "mzTab-M": "MTD\tmzTab-version\t2.0.0-M\nMTD\tassay[1]\ts1\nMTD\tassay[2]-ms_run_ref\tms_run[2]\n"
    "MTD\tms_run[2]-location\tfile:///data/s2\n\n"
    "SFH\tSMF_ID\texp_mass_to_charge\tretention_time_in_seconds\tabundance_assay[1]\tabundance_assay[2]\n"
    "SMF\t7\t200.5\t90\t1000.5\tnull\n",
    "a spreadsheet": "My study\n\nID,Mass to charge,Ret. time (s),Formula,s1,s2,p-value,Comment\n"
    "7,200.5,90,C2H6,1 000.5,,0.2,odd\nTotal,200.5,90,,1000.5,0,,\n",
}


def read(path):
    monitor = SilentMonitor()
    table = read_quantities(path, monitor)
    return [sample.name for sample in table.samples], list(table.rows), " ".join(monitor.notices)


@pytest.mark.parametrize("program", TABLES)
def test_each_programs_table_gives_the_same_row(program, write):
    samples, (row,), _ = read(write("table.txt", TABLES[program]))
    assert (samples, row.id, row.mz, row.retention_time) == (["s1", "s2"], "7", 200.5, 90)
    np.testing.assert_equal(row.areas, [1000.5, np.nan])


def test_a_line_of_no_known_section_is_an_error(write):
    with pytest.raises(mkl_sop.MklSopError, match=r"8.*'SMFF', which names no section"):
        read(write("table.mztab", TABLES["mzTab-M"] + "SMFF\t8\t300.5\t95\t7\t8\n"))


def test_a_consensus_map_of_openms_has_its_rows_numbered(write):
    lines = [
        "#MAP\tid\tfilename\tlabel",
        "#CONSENSUS\trt_cf\tmz_cf\tintensity_cf\trt_0\tintensity_0\trt_1\tintensity_1",
        "MAP\t0\tC:\\data\\s1.mzML\t",
        "MAP\t1\t/data/s2.mzML\t",
        "CONSENSUS\t90\t200.5\t9\t91\t1000.5\tnan\tnan",
    ]
    samples, (row,), _ = read(write("table.txt", "\n".join(lines)))
    assert (samples, row.id, row.mz, row.retention_time) == (["s1.mzML", "s2.mzML"], "1", 200.5, 90)
    np.testing.assert_equal(row.areas, [1000.5, np.nan])


@pytest.mark.parametrize(
    ("name", "samples", "rows", "first"),
    [
        ("metaboscape.csv", 3, 59, ("4", 702.863881, 18.98, 10003.35)),
        ("msdial_alignment.txt", 29, 60, ("1", 165.03799, 354.6, 11244)),
        ("mzmine2_other_delimiter.csv", 22, 59, ("1", 108.5179024, 614.703, 1389687.317)),
        ("mzmine3_full.csv", 6, 39, ("142", 419.2026, 157.2, np.nan)),
        ("progenesis.txt", 2, 57, ("0.13_207.9315m/z", 207.931472624855, 7.615, 15.1689310422864)),
        ("xcms.txt", 22, 59, ("FT0003", 84.9600815956538, 768.793152, 47386.2619999996)),
    ],
)
def test_real_tables(shared, name, samples, rows, first):
    names, found, _ = read(shared / "formats/quantities" / name)
    assert (len(names), len(found)) == (samples, rows)
    np.testing.assert_equal((found[0].id, found[0].mz, found[0].retention_time, found[0].areas[0]), first)


@pytest.mark.parametrize("later", ["0", "9000.5", "9000"])
def test_a_sample_that_starts_with_zeros_is_no_count_of_peaks(write, later):
    rows = [f"FT{n},{100 + n},60,2,2,{0 if n < 60 else later},500.5\n" for n in range(70)]
    assert read(write("a.csv", "name,mzmed,rtmed,npeaks,all,blank,leaf\n" + "".join(rows)))[0] == [
        "blank",
        "leaf",
    ]


@pytest.mark.parametrize("label", ["Total", "Grand Total", "SUM", "Average"])
def test_a_row_of_totals_is_left_out_with_a_notice(write, label):
    _, rows, notices = read(write("a.csv", f"id,mz,rt,a\n1,200.5,1.5,7\n{label},200.5,1.5,7\n"))
    assert (len(rows), f"line 3: the row '{label}' is no feature" in notices) == (1, True)


def test_a_workbook_may_mix_numbers_and_texts_and_names_its_other_sheets(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["id", "mz", "rt", "a", "b"], [1, "200,5", 1.5, 12345.6, "2345,7"]):
        workbook.active.append(row)
    workbook.create_sheet("Negative").append(["id", "mz", "rt", "a"])
    workbook.save(tmp_path / "a.xlsx")
    _, (row,), notices = read(tmp_path / "a.xlsx")
    assert (row.mz, row.areas.tolist()) == (200.5, [12345.6, 2345.7])
    assert "and not Negative" in notices


@given(
    st.lists(st.integers(0, 10**11), min_size=1, max_size=4),
    st.sampled_from([".", ",", ".,", ",.", ", ", ".'", ",\u202f"]),
    st.integers(0, 4),
)
def test_a_number_is_read_as_its_locale_meant_it(numbers, signs, decimals):
    style = str.maketrans({".": signs[0], ",": signs[1:]})
    texts = [f"{number / 10**decimals:,.{decimals}f}".translate(style) for number in numbers]
    reader = DecimalSigns()
    reader.observe("200.125".translate(style), is_mz=True)
    for text in texts:
        reader.observe(text)
    assert [reader.read(text, "area") for text in texts] == [number / 10**decimals for number in numbers]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("a,b\n1,2\n", "needs a column of m/z values and one of retention times"),
        ("row ID,row m/z,row retention time\n1,2,3\n", "without any sample"),
        (mzmine_table([]), "holds no features"),
        (mzmine_table(ROWS[:2] + ROWS[:1]), "line 4: the id '8' is in line 2 too"),
        (
            mzmine_table(ROWS).replace(",8000,", ",high,", 1),
            "line 2: the area in b_2.mzML 'high' is not a number",
        ),
        (mzmine_table(ROWS)[:-14], "line 10: 7 fields for 10 columns"),
        ("id;mz;rt;a;b\n1;200,5;1,5;12.5;1.234\n", "line 2: the area in b '1.234' is ambiguous"),
    ],
)
def test_a_faulty_table_is_an_error(write, text, error):
    with pytest.raises(mkl_sop.MklSopError, match=error):
        read(write("quant.csv", text))
