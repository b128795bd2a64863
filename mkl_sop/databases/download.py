"""Downloading a data set into the cache."""

import re
from typing import BinaryIO

import requests

from mkl_sop.databases.web import Client, TryAgain, WebError, check_status
from mkl_sop.io.catalogue import DataSet
from mkl_sop.support.files import atomic_path, leading_bytes, sha256
from mkl_sop.support.monitor import Monitor

CHUNK_BYTES = 10**6
_WEB_PAGE = re.compile(rb"\s*<(!doctype html|html)", re.I)


def download(data_set: DataSet, url: str, monitor: Monitor) -> None:
    """Download a data set from `url` to its place in the cache, or raise `WebError`.

    A cut download is resumed where the server allows. The file is kept only once it is whole, and has the
    right checksum where one is known.
    """
    with atomic_path(data_set.path) as partial:
        with partial.open("wb") as file:
            transfer = _Transfer(file, f"Downloading {data_set.path.name} (MB)", monitor)
            Client().get(url, transfer.receive, transfer.headers)
        start = leading_bytes(partial, 200)
        if not start or _WEB_PAGE.match(start):
            raise WebError(f"{url} answers with an empty file or a web page, not with the data")
        if data_set.sha256 and sha256(partial) != data_set.sha256:
            raise WebError(f"the file from {url} has the wrong checksum, so it is not kept")


class _Transfer:
    """A download that resumes after a cut connection, if the server confirms that the file is unchanged."""

    def __init__(self, file: BinaryIO, description: str, monitor: Monitor) -> None:
        self._file, self._description, self._monitor = file, description, monitor
        self._validator: str | None = None

    def headers(self) -> dict[str, str]:
        # Ranges and lengths count the bytes as they are sent, so those must be the file's own.
        headers = {"Accept-Encoding": "identity"}
        if self._validator and self._file.tell():
            headers |= {"Range": f"bytes={self._file.tell()}-", "If-Range": self._validator}
        return headers

    def receive(self, response: requests.Response) -> None:
        goes_on = response.headers.get("Content-Range", "").startswith(f"bytes {self._file.tell()}-")
        if response.status_code == 416 or (response.status_code == 206 and not goes_on):
            self._validator = None
            raise TryAgain("it cannot resume the download")
        check_status(response)
        if response.status_code != 206:
            self._file.seek(0)
            self._file.truncate()
            validator = response.headers.get("ETag") or response.headers.get("Last-Modified")
            self._validator = None if "Content-Encoding" in response.headers else validator
        length = response.headers.get("Content-Length", "")
        chunks = -(-int(length) // CHUNK_BYTES) if length.isdecimal() else None
        for chunk in self._monitor.track(response.iter_content(CHUNK_BYTES), self._description, chunks):
            self._file.write(chunk)
