"""PubChem's structures of one formula, through its PUG REST service and a cache.

Only formulas are sent, never spectra. Answers are cached and failures are not, so a later run asks again. The
rate limit is kept within one process, so several runs should not ask at once. `MKL_SOP_PUBCHEM_URL` replaces
the service's address up to and including `/compound`.
"""

import json
import os
import time
from pathlib import Path
from typing import Any
from urllib.parse import quote

import requests

from mkl_sop.databases.web import Client, TryAgain, WebError, check_status
from mkl_sop.support.files import cache_folder, write_text

# PubChem allows five requests a second.
SECONDS_BETWEEN_REQUESTS = 0.22
SECONDS_BETWEEN_POLLS = 2.0
PAGE_SIZE = 2000
_MOST_POLLS = 90
_MOST_FAILURES_IN_A_ROW = 3
_ADDRESS = "https://pubchem.ncbi.nlm.nih.gov/rest/pug/compound"
_PROPERTIES = "property/SMILES,InChIKey,Title/JSON"
_SMILES_KEYS = ("SMILES", "ConnectivitySMILES", "IsomericSMILES", "CanonicalSMILES")
# Keeps an address well below the 2,000 characters that every proxy passes.
_IDS_PER_REQUEST = 150
_HEADER = "cid\tname\tsmiles\n"

Answer = dict[str, Any]


class _SearchTimedOut(WebError):
    pass


class PubChem:
    """A client that keeps to PubChem's rate limit, and stops asking after three failures in a row."""

    def __init__(self) -> None:
        self._address = (os.environ.get("MKL_SOP_PUBCHEM_URL") or _ADDRESS).rstrip("/")
        self._client = Client(SECONDS_BETWEEN_REQUESTS)
        self._failures = 0

    def table_of(self, formula: str) -> Path | None:
        """Return the path of a cached TSV file of a formula's structures, or `None` if PubChem has none.

        PubChem is asked only if the cache lacks the formula. A failure raises `WebError`.
        """
        # Letter case tells CO from Co, and some file systems ignore it.
        name = "".join(f"_{letter}" if letter.islower() else letter for letter in formula)
        path = cache_folder() / "pubchem" / f"{name}.tsv"
        if not path.is_file():
            write_text(path, _HEADER + "".join(self._rows(formula)))
        return path if path.stat().st_size > len(_HEADER) else None

    def _rows(self, formula: str) -> list[str]:
        if self._failures >= _MOST_FAILURES_IN_A_ROW:
            raise WebError(f"PubChem is not asked again after {self._failures} failures in a row")
        self._failures += 1
        try:
            rows = [_row(record) for record in self._search(quote(formula))]
        except (KeyError, TypeError, AttributeError) as error:
            raise WebError("PubChem's answer has an unknown form") from error
        self._failures = 0
        return rows

    def _search(self, formula: str) -> list[Answer]:
        try:
            answer = self._ask(f"fastformula/{formula}/{_PROPERTIES}")
        except _SearchTimedOut:
            answer = self._ask(f"formula/{formula}/cids/JSON")
        if answer is None:
            return []
        if "PropertyTable" in answer:
            return list(answer["PropertyTable"]["Properties"])
        ids = self._listed(answer["Waiting"]["ListKey"]) if "Waiting" in answer else _ids_in(answer)
        records = []
        for start in range(0, len(ids), _IDS_PER_REQUEST):
            some = ",".join(map(str, ids[start : start + _IDS_PER_REQUEST]))
            records += (self._ask(f"cid/{some}/{_PROPERTIES}") or {})["PropertyTable"]["Properties"]
        return records

    def _listed(self, key: object) -> list[int]:
        """Wait for a slow search, then read its ids page by page."""
        ids: dict[int, None] = {}
        polls = 0
        while polls < _MOST_POLLS:
            paging = f"listkey_start={len(ids)}&listkey_count={PAGE_SIZE}"
            answer = self._ask(f"listkey/{quote(str(key), safe='')}/cids/JSON?{paging}")
            if answer and "Waiting" in answer:
                polls += 1
                time.sleep(SECONDS_BETWEEN_POLLS)
                continue
            known = len(ids)
            ids |= dict.fromkeys(_ids_in(answer) if answer else [])
            if len(ids) - known < PAGE_SIZE:
                return list(ids)
        raise WebError("PubChem's search did not finish")

    def _ask(self, request: str) -> Answer | None:
        return self._client.get(f"{self._address}/{request}", _read_answer)


def _read_answer(response: requests.Response) -> Answer | None:
    """Return the JSON of a response, or `None` if PubChem says that it found nothing.

    Only PubChem's own message counts as nothing found. A proxy's 404 is a failure.
    """
    try:
        answer = json.loads(response.content)
    except ValueError:
        answer = None
    if not response.ok:
        if "PUGREST.NotFound" in response.text or "no hits" in response.text.lower():
            return None
        if "PUGREST.Timeout" in response.text and "/fastformula/" in response.url:
            raise _SearchTimedOut("PubChem's search timed out")
    check_status(response)
    if not isinstance(answer, dict):
        raise TryAgain("its answer is not JSON")
    return answer


def _ids_in(answer: Answer) -> list[int]:
    # A search without results may list the id 0.
    return [cid for cid in answer["IdentifierList"].get("CID", []) if cid > 0]


def _row(record: Answer) -> str:
    smiles = next((record[key] for key in _SMILES_KEYS if key in record), "")
    cells = f"CID:{record['CID']}", record.get("Title", ""), smiles
    return "\t".join(" ".join(cell.split()) for cell in cells) + "\n"
