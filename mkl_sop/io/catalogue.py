"""The public data sets that `fetch` knows, and the names that stand for them in place of a path."""

from dataclasses import dataclass
from pathlib import Path

from mkl_sop.support.errors import MklSopError, quoted
from mkl_sop.support.files import BUNDLED, cache_folder

PUBCHEM = "pubchem"
STARTER_DATABASE = BUNDLED / "starter.parquet"


@dataclass(frozen=True)
class DataSet:
    url: str
    holds_spectra: bool
    licence: str
    sha256: str | None = None

    @property
    def path(self) -> Path:
        return cache_folder() / "downloads" / self.url.rpartition("/")[2]


DATA_SETS = {
    "pubchemlite": DataSet(
        "https://zenodo.org/records/17751750/files/PubChemLite_exposomics_20251128.csv", False, "CC BY 4.0"
    ),
    "chebi": DataSet("https://ftp.ebi.ac.uk/pub/databases/chebi/SDF/chebi_lite.sdf.gz", False, "CC BY 4.0"),
    "coconut": DataSet(
        "https://coconut.s3.uni-jena.de/prod/downloads/2026-10/coconut_csv_lite-10-2026.zip", False, "CC0"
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


def data_set_named(name: str) -> DataSet:
    if name.lower() == PUBCHEM:
        raise MklSopError("PubChem is not downloaded: `identify --db pubchem` asks it by formula")
    if name.lower() not in DATA_SETS:
        raise MklSopError(f"there is no data set {quoted(name)}; choose from {', '.join(DATA_SETS)}")
    return DATA_SETS[name.lower()]


def is_pubchem(path: Path) -> bool:
    return _name_in(path) == PUBCHEM


def locate(path: Path) -> Path:
    """The path itself, or the starter database or download that it names. Nothing is downloaded here."""
    name = _name_in(path)
    if name == "starter":
        return STARTER_DATABASE
    if name not in (*DATA_SETS, PUBCHEM):
        return path
    downloaded = data_set_named(name).path
    if not downloaded.is_file():
        raise MklSopError(f"{name} has not been downloaded; run `mkl-sop fetch {name}` first")
    return downloaded


def _name_in(path: Path) -> str:
    """A file or folder of the same name comes first."""
    return "" if path.exists() else str(path).lower()
