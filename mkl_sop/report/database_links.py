"""Where a candidate can be looked up. An address is built only from an id of a known shape."""

import re

_DATABASES = (
    (r"CHEBI:([0-9]+)", "ChEBI", "https://www.ebi.ac.uk/chebi/CHEBI:{}"),
    (r"CID:?([0-9]+)", "PubChem", "https://pubchem.ncbi.nlm.nih.gov/compound/{}"),
    (r"(HMDB[0-9]+)", "HMDB", "https://hmdb.ca/metabolites/{}"),
    (r"(LM[A-Z]{2}[0-9A-Z]{8,10})", "LIPID MAPS", "https://www.lipidmaps.org/databases/lmsd/{}"),
    (r"(DTXSID[0-9]+)", "CompTox", "https://comptox.epa.gov/dashboard/chemical/details/{}"),
    (r"(CNP[0-9]+(?:\.[0-9]+)?)", "COCONUT", "https://coconut.naturalproducts.net/compounds/{}"),
)


def link_to(database_id: str, inchikey: str) -> tuple[str, str] | None:
    """Return a label and a URL at which to look the candidate up, or `None`.

    An id of unknown shape, such as a bare number, could be any database's. The URL then searches PubChem for
    the first block of the InChIKey.
    """
    for shape, label, address in _DATABASES:
        if match := re.fullmatch(shape, database_id):
            return label, address.format(match[1])
    if match := re.match("[A-Z]{14}", inchikey):
        return "look up", f"https://pubchem.ncbi.nlm.nih.gov/#query={match[0]}"
    return None
