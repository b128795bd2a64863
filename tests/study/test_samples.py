"""Which samples are blanks, and which columns of two tables are one sample."""

import pytest

from mkl_sop.io.tables.sample_columns import SampleColumn
from mkl_sop.study.samples import describe_samples
from mkl_sop.support.monitor import SilentMonitor


@pytest.fixture
def describe(write):
    def describe(metadata, *tables):
        monitor = SilentMonitor()
        columns = [[SampleColumn(*pair) for pair in enumerate(names)] for names in tables]
        paths = [write("samples.csv", metadata)] if metadata else []
        return *describe_samples(columns, paths, (), monitor), " ".join(monitor.notices)

    return describe


@pytest.mark.parametrize(
    "metadata",
    [
        "filename,sample_type\nleaf.mzML,sample\nsolv.mzML,blank\n",
        "filename,type,group\nleaf.mzML,mzML,a\nsolv.mzML,mzML,blank\n",
        "filename,ATTRIBUTE_Sample_Type\nLEAF,Sample\nSolv,Solvent blank\n",
        "filename,group,group\nleaf.mzML,a,a\nsolv.mzML,b,BLANK\n",
        "filename,role\nleaf.raw,study\nC:\\raw\\solv.raw,Blank\n",
    ],
)
def test_a_blank_is_found_wherever_the_metadata_say_so(describe, metadata):
    samples, _, notices = describe(metadata, ["leaf.mzML", "solv.mzML"])
    assert [sample.is_blank for sample in samples] == [False, True]
    assert "Taken as blanks: solv.mzML." in notices


def test_doubts_about_blanks_are_named(describe):
    samples, _, notices = describe("filename,type,group\nsolv,sample,blank\n", ["solv"])
    assert not samples[0].is_blank
    assert "is called a blank, but has the type 'sample'" in notices
    assert "No sample is taken as a blank" in notices


def test_a_slash_in_a_name_is_no_folder(describe):
    samples, _, _ = describe("sample,group\nWT 1/10,wt\nKO 1/10,ko\n", ["WT 1/10", "KO 1/10"])
    assert [(own.name, own.group) for own in samples] == [("WT 1/10", "wt"), ("KO 1/10", "ko")]


@pytest.mark.parametrize(
    ("metadata", "positive", "negative", "names"),
    [
        ("", ["a", "b"], ["b", "a"], ["a", "b"]),
        ("", ["a_pos.mzML", "POS_b.mzML"], ["NEG_b.mzML", "a_neg.mzML"], ["a.mzML", "b.mzML"]),
        ("filename,sample\n1,a\n2,b\n3,b\n4,a\n", ["1", "2"], ["3", "4"], ["a", "b"]),
    ],
)
def test_the_columns_of_two_polarities_are_one_sample(describe, metadata, positive, negative, names):
    samples, places, _ = describe(metadata, positive, negative)
    assert ([sample.name for sample in samples], places) == (names, [[0, 1], [1, 0]])


def test_columns_that_do_not_pair_stay_apart_with_a_notice(describe):
    _, places, notices = describe("", ["a", "b"], ["a", "c"])
    assert (places, "Not every table has b, c" in notices) == ([[0, 1], [0, 2]], True)
