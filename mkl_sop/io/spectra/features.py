"""Which spectra belong to one feature, and what each feature is called.

A feature is the set of spectra that get one answer. Spectra of one file are one feature in these cases:

- They share a feature id, their precursors agree within 50 ppm and their times within 60 s (or a wider
  `rt_tolerance`), and they do not differ in polarity, adduct, formula, InChIKey, and structure or name.
- They share only a title, name or scan number, the same conditions hold, and their collision energies differ.
- They have no id of their own, and follow an MS1 block with the same precursor within 60 s.
- They are raw scans of one polarity, within 10 ppm and `rt_tolerance` of the feature's first scan.
- The layout of the file groups them, as under one compound of a SIRIUS .ms file.

A feature takes the file's feature id, or else its spectrum's accession, title, scan number or name. A
repeated id gets `_2`, `_3` and so on, and a missing one becomes `feature_N`.

The bookkeeping lives in temporary SQLite files, so that memory stays flat however long the input is.
"""

import json
import pickle
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, groupby, islice

from mkl_sop.io.spectra.fields import ENERGY_KEYS
from mkl_sop.io.spectra.surveys import mark_unlabelled_surveys
from mkl_sop.io.spectra.titles import compound_in
from mkl_sop.spectra.isotopes import isotope_pattern
from mkl_sop.spectra.peaks import Peaks
from mkl_sop.spectra.spectrum import Block, Feature, Spectrum
from mkl_sop.support.errors import place, quoted
from mkl_sop.support.monitor import Monitor
from mkl_sop.support.scratch import scratch_errors
from mkl_sop.support.text import one_line

# Blocks that their file calls one feature may lie further apart than scans that we group ourselves.
_SAME_ID_SECONDS = 60.0
_SAME_ID_PPM = 50.0
_SAME_SCAN_PPM = 10.0
_MOST_NEARBY = 50
_BLOCKS_TO_FIND_A_SURVEY = 100
_RAW_SCANS = "\0raw"


def name_features(blocks: Iterable[Block], rt_tolerance: float, monitor: Monitor) -> Iterator[Block]:
    """Yield each block with a `feature_id` that it shares only with the other blocks of its feature.

    MS3 and higher spectra are skipped, and unlabelled MS1 scans are marked. `rt_tolerance` is in seconds.
    """
    named = _named(blocks, rt_tolerance, monitor)
    for neighbours in (group for _, group in groupby(named, lambda block: block.spectrum.feature_id)):
        first = list(islice(neighbours, _BLOCKS_TO_FIND_A_SURVEY))
        mark_unlabelled_surveys(first, monitor)
        yield from chain(first, neighbours)


def _named(blocks: Iterable[Block], rt_tolerance: float, monitor: Monitor) -> Iterator[Block]:
    with scratch_errors(), closing(sqlite3.connect("")) as connection:
        register = _Register(connection, rt_tolerance, monitor)
        leader: Block | None = None
        leader_id: str | None = None
        for block in blocks:
            spectrum = block.spectrum
            if block.ms_level > 2:
                monitor.notice(f"{spectrum.source}: MS3 and higher spectra are skipped.")
                continue
            block.own_id = block.own_id or spectrum.feature_id or spectrum.id
            is_named_by_id = spectrum.feature_id is None and not block.is_raw_scan
            if leader and _follows(block, leader, leader_id):
                spectrum.feature_id = leader.spectrum.feature_id
            else:
                leads = block.group is not None or (block.ms_level == 1 and is_named_by_id)
                leader, leader_id = block if leads else None, spectrum.id
                spectrum.feature_id = register.feature_of(block)
            if is_named_by_id or spectrum.id is None:
                spectrum.id = spectrum.feature_id
            yield block


def group_features(named: Iterable[Block]) -> tuple[int, Iterator[Feature]]:
    """Read all blocks, and return the number of features and the features in order of first appearance."""
    # A run that fails leaves the features unread, and any thread may then collect them.
    connection = sqlite3.connect("", check_same_thread=False)
    connection.executescript(
        "CREATE TABLE features (id BLOB UNIQUE); CREATE TABLE blocks (feature INTEGER, block BLOB);"
        "CREATE INDEX blocks_by_feature ON blocks (feature)"
    )
    try:
        with scratch_errors():
            for block in named:
                key = _key(block.spectrum.feature_id)
                connection.execute("INSERT OR IGNORE INTO features VALUES (?)", (key,))
                insert = "INSERT INTO blocks SELECT rowid, ? FROM features WHERE id = ?"
                connection.execute(insert, (pickle.dumps(block), key))
    except BaseException:
        connection.close()
        raise

    def features() -> Iterator[Feature]:
        with scratch_errors(), closing(connection):
            rows = connection.execute("SELECT feature, block FROM blocks ORDER BY feature, rowid")
            for _, group in groupby(rows, key=lambda row: row[0]):
                yield _feature([pickle.loads(row[1]) for row in group])

    return connection.execute("SELECT count(*) FROM features").fetchone()[0], features()


def _feature(blocks: list[Block]) -> Feature:
    """Return the blocks as a feature, with their strongest isotope pattern of several peaks if any."""
    fragmentations = [block for block in blocks if block.ms_level == 2] or blocks[:1]
    patterns = [block.spectrum.isotope_pattern for block in blocks]
    if precursor := next(filter(None, (block.spectrum.precursor_mz for block in blocks)), None):
        surveys = [block.spectrum for block in blocks if block.ms_level == 1]
        patterns += [isotope_pattern(Peaks(survey.mz, survey.intensity), precursor) for survey in surveys]
    strongest = max(patterns, key=lambda pattern: (len(pattern) > 1, pattern[0][1] if pattern else 0))
    for block in fragmentations:
        block.spectrum.isotope_pattern = strongest
    return Feature(blocks[0].spectrum.feature_id or "", fragmentations, strongest)


def _key(text: str | None) -> bytes:
    return (text or "").encode(errors="surrogatepass")


def _follows(block: Block, leader: Block, leader_id: str | None) -> bool:
    """Return whether a block belongs to the MS1 block, or the group, that came before it."""
    spectrum, survey = block.spectrum, leader.spectrum
    if spectrum.source != survey.source:
        return False
    if leader.group is not None:
        return block.group == leader.group
    if block.ms_level != 2 or spectrum.feature_id or spectrum.id not in (None, leader_id):
        return False
    if not spectrum.precursor_mz or not survey.precursor_mz:
        return False
    times = spectrum.retention_time, survey.retention_time
    if times[0] is not None and times[1] is not None and abs(times[0] - times[1]) > _SAME_ID_SECONDS:
        return False
    close = abs(spectrum.precursor_mz / survey.precursor_mz - 1) <= _SAME_ID_PPM * 1e-6
    return close and _could_be_one_compound(_traits(spectrum), _traits(survey))


def _traits(spectrum: Spectrum) -> list[str | None]:
    """Return the properties in which the spectra of one feature must not differ. Unknown ones are `None`."""
    # One compound may have several names, so they only decide where no structure does.
    block = spectrum.metadata.get("inchikey", "")[:14] or None
    identity = spectrum.structure or block or (spectrum.name and compound_in(spectrum.name))
    return [spectrum.polarity, spectrum.adduct, spectrum.formula, block, identity]


def _could_be_one_compound(traits: list[str | None], others: list[str | None]) -> bool:
    return all(
        trait is None or other is None or trait == other for trait, other in zip(traits, others, strict=True)
    )


def _period(time: float | None, seconds: float) -> float | None:
    """Return a time's bin. Times within `seconds` of each other fall in the same or neighbouring bins."""
    return None if time is None else time // (seconds + 1)


class _Register:
    """An index of the features so far, which finds the one that a block belongs to."""

    def __init__(self, connection: sqlite3.Connection, rt_tolerance: float, monitor: Monitor) -> None:
        self._execute, self._rt_tolerance, self._monitor = connection.execute, rt_tolerance, monitor
        self._features = 0
        connection.executescript(
            "CREATE TABLE ids (id BLOB PRIMARY KEY, uses INTEGER, source BLOB) WITHOUT ROWID;"
            "CREATE TABLE joinable (source BLOB, own_id BLOB, mz REAL, seconds REAL, period, facts TEXT);"
            "CREATE INDEX joinable_by_id ON joinable (source, own_id, mz);"
            "CREATE INDEX joinable_by_time ON joinable (source, own_id, period, mz)"
        )

    def feature_of(self, block: Block) -> str:
        """Return the id of the earlier feature that the block joins, or of a new one."""
        spectrum = block.spectrum
        energy = next((spectrum.metadata[key] for key in ENERGY_KEYS if key in spectrum.metadata), None)
        if block.is_raw_scan and spectrum.retention_time is not None and spectrum.feature_id is None:
            return self._join_or_start(spectrum, _RAW_SCANS, _SAME_SCAN_PPM, self._rt_tolerance, None)
        seconds = max(_SAME_ID_SECONDS, self._rt_tolerance)
        if spectrum.feature_id:
            return self._join_or_start(spectrum, spectrum.feature_id, _SAME_ID_PPM, seconds, None)
        # A title or scan number is often a constant. It joins only spectra of different collision energies.
        if spectrum.id and energy:
            return self._join_or_start(spectrum, spectrum.id, _SAME_ID_PPM, seconds, energy)
        return self._start(spectrum)

    def _join_or_start(
        self, spectrum: Spectrum, own_id: str, ppm: float, seconds: float, energy: str | None
    ) -> str:
        mz, time, traits = spectrum.precursor_mz or 0.0, spectrum.retention_time, _traits(spectrum)
        scope = _key(spectrum.source), _key(own_id)
        for _, row, facts in self._nearby(scope, mz, ppm, time, seconds):
            feature_id, known, energies = json.loads(facts)
            if _could_be_one_compound(traits, known) and energy not in energies:
                known = [trait or other for trait, other in zip(known, traits, strict=True)]
                updated = json.dumps([feature_id, known, [*energies, energy] if energy else energies])
                self._execute("UPDATE joinable SET facts = ? WHERE rowid = ?", (updated, row))
                return str(feature_id)
        feature_id = self._start(spectrum)
        facts = json.dumps([feature_id, traits, [energy] if energy else []])
        self._execute(
            "INSERT INTO joinable VALUES (?, ?, ?, ?, ?, ?)",
            (*scope, mz, time, _period(time, seconds), facts),
        )
        return feature_id

    def _nearby(
        self, scope: tuple[bytes, bytes], mz: float, ppm: float, time: float | None, seconds: float
    ) -> list[tuple[float, int, str]]:
        """Return the m/z, row and facts of the features within both tolerances, heaviest and latest first."""
        select = (
            "SELECT mz, rowid, facts FROM joinable WHERE source = ? AND own_id = ? AND mz BETWEEN ? AND ? {}"
            f" ORDER BY mz DESC, rowid DESC LIMIT {_MOST_NEARBY}"
        )
        window = *scope, mz * (1 - ppm * 1e-6), mz * (1 + ppm * 1e-6)
        if (period := _period(time, seconds)) is None:
            return self._execute(select.format(""), window).fetchall()
        # Looking only at the neighbouring periods keeps an id that is repeated all through a run from being
        # slow.
        timed = select.format("AND period IS ? AND coalesce(abs(seconds - ?), 0) <= ?")
        periods = {period - 1, period, period + 1, None}
        found = [row for near in periods for row in self._execute(timed, (*window, near, time, seconds))]
        return sorted(found, reverse=True)[:_MOST_NEARBY]

    def _start(self, spectrum: Spectrum) -> str:
        """Return a unique id for a new feature, with a notice if its own id is missing or repeated."""
        self._features += 1
        own_id = spectrum.feature_id or spectrum.id
        given = wanted = own_id or f"feature_{self._features}"
        insert, source = "INSERT OR IGNORE INTO ids VALUES (?, 1, ?)", _key(spectrum.source)
        while not self._execute(insert, (_key(one_line(given)), source)).rowcount:
            self._execute("UPDATE ids SET uses = uses + 1 WHERE id = ?", (_key(one_line(wanted)),))
            select = "SELECT uses, source FROM ids WHERE id = ?"
            uses, first_source = self._execute(select, (_key(one_line(wanted)),)).fetchone()
            given = f"{wanted}_{uses}"
        where = place(spectrum.source or "the given spectra", spectrum.line)
        if own_id is None:
            self._monitor.notice(f"{where}: the id is missing, so this is {given}.", kind="missing ids")
        elif given != own_id and first_source != source:
            text = f"{spectrum.source} repeats the ids of an earlier file, so those get an ending such as _2."
            self._monitor.notice(text, kind="repeated ids")
        elif given != own_id:
            text = f"{where}: the id {quoted(own_id)} is repeated, so this feature is {quoted(given)}."
            self._monitor.notice(text, kind="repeated ids")
        return given
