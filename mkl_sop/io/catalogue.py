"""The public data sets that `fetch` knows, and the names that stand for them in place of a path."""

from dataclasses import dataclass
from pathlib import Path

from mkl_sop.support.errors import MklSopError, quoted
from mkl_sop.support.files import BUNDLED, cache_folder

PUBCHEM = "pubchem"
STARTER_DATABASE = BUNDLED / "starter.parquet"


@dataclass(frozen=True)
class DataSet:
    """A public file of structures or spectra that `fetch` can download."""

    url: str
    holds_spectra: bool
    licence: str
    sha256: str | None = None
    file_name: str | None = None
    """The name to save the file under, if the URL does not end in a file name."""

    @property
    def path(self) -> Path:
        """The place of the downloaded file in the cache, whether or not it is there yet."""
        return cache_folder() / "downloads" / (self.file_name or self.url.rpartition("/")[2])


DATA_SETS = {
    "pubchemlite": DataSet(
        "https://zenodo.org/records/14781118/files/PubChemLite_exposomics_20250131.csv",
        False,
        "CC BY 4.0",
        "6e7e5f1d3fcbd467396231cbea73b2c16fcae61fcafb89c501bc9196ffa21f37",
    ),
    "chebi": DataSet("https://ftp.ebi.ac.uk/pub/databases/chebi/SDF/chebi_lite.sdf.gz", False, "CC BY 4.0"),
    "coconut": DataSet(
        "https://coconut.s3.uni-jena.de/prod/downloads/2026-10/coconut_csv_lite-10-2026.zip", False, "CC0"
    ),
    "lotus": DataSet("https://zenodo.org/records/19360665/files/260413_frozen_metadata.csv.gz", False, "CC0"),
    "lipidmaps": DataSet(
        "https://www.lipidmaps.org/files/?file=LMSD&ext=sdf.zip", False, "CC BY 4.0", file_name="LMSD.sdf.zip"
    ),
    "hmdb": DataSet(
        "https://hmdb.ca/system/downloads/current/structures.zip",
        False,
        "HMDB's own terms; read them at hmdb.ca",
        file_name="hmdb_structures.zip",
    ),
    "gnps": DataSet(
        "https://zenodo.org/records/11566051/files/cleaned_gnps_library.mgf", True, "see the data set's page"
    ),
    "massbank": DataSet(
        "https://github.com/MassBank/MassBank-data/releases/download/2025.05.1/MassBank.msp_NIST",
        True,
        "varies by record",
        "11662bdd2fe0bc979ae9aa5b56e8e28cf69e6fb03a564bf15273a554b5c41ed7",
    ),
    "massspecgym": DataSet(
        "https://huggingface.co/datasets/roman-bushuiev/MassSpecGym/resolve/main/data/MassSpecGym1.5.tsv",
        True,
        "see the data set's page",
    ),
}
# What an earlier release downloaded serves until the present file is fetched.
_EARLIER_FILES = {"pubchemlite": "PubChemLite_exposomics_20251128.csv"}


def data_set_named(name: str) -> DataSet:
    """Return the data set of this name, in any letter case, or raise an error that lists the names."""
    if name.lower() == PUBCHEM:
        raise MklSopError("PubChem is not downloaded: `identify --db pubchem` asks it by formula")
    if name.lower() not in DATA_SETS:
        raise MklSopError(f"there is no data set {quoted(name)}; choose from {', '.join(DATA_SETS)}")
    return DATA_SETS[name.lower()]


def is_pubchem(path: Path) -> bool:
    """Return whether the path is the word `pubchem`, and no file or folder of that name exists."""
    return _name_in(path) == PUBCHEM


def locate(path: Path) -> Path:
    """Return the starter database or the downloaded data set that `path` names, or else `path` itself.

    Nothing is downloaded here: a data set that has not been fetched is an error.
    """
    name = _name_in(path)
    if name == "starter":
        return STARTER_DATABASE
    if name not in (*DATA_SETS, PUBCHEM):
        return path
    downloaded = data_set_named(name).path
    if not downloaded.is_file() and name in _EARLIER_FILES:
        downloaded = downloaded.with_name(_EARLIER_FILES[name])
    if not downloaded.is_file():
        raise MklSopError(f"{name} has not been downloaded; run `mkl-sop fetch {name}` first")
    return downloaded


def _name_in(path: Path) -> str:
    """Return the path as a possible data set's name, or "" if a file or folder of that name exists."""
    return "" if path.exists() else str(path).lower()
