"""The families of a run's compounds, from its features' finished rows and back into them."""

from collections.abc import Iterable

from mkl_sop.identification.feature_rows import FeatureRows
from mkl_sop.results.columns import COMPOUNDS, FAMILY_LINKS
from mkl_sop.study.families import Compound, Families
from mkl_sop.study.spectral_links import LinkedSpectra

_COLUMNS = list(COMPOUNDS.dtypes)


class RunFamilies:
    """The families of a run's compounds, found from the spectra of their main ions.

    `finished` has each feature's position and rows. Its order settles ties.
    """

    def __init__(self, finished: Iterable[tuple[int, FeatureRows]]) -> None:
        spectra, compounds = LinkedSpectra(), list[Compound]()
        self._positions: list[int] = []
        for position, rows in finished:
            if spectrum := rows["main_spectrum"]:
                spectra.add(*spectrum)
                compounds.append(_compound(rows, spectrum[0]))
                self._positions.append(position)
        self._place_of = {compound.id: place for place, compound in enumerate(compounds)}
        self._families = Families(compounds, spectra.links())

    def sure_relatives(self) -> dict[int, list[tuple[str, str]]]:
        """Return the relatives' formulas and adducts, by the position of each main ion that is in doubt."""
        each = map(self._families.sure_relatives, range(len(self._positions)))
        return {position: own for position, own in zip(self._positions, each, strict=True) if own}

    def fill_in(self, rows: FeatureRows) -> None:
        """Give the feature its compound's family and, if it is the main ion, its links."""
        (compound,) = rows["rows"][COMPOUNDS.name]
        if (place := self._place_of.get(compound[_COLUMNS.index("compound_id")])) is None:
            return
        for name, value in self._families.described(place).items():
            compound[_COLUMNS.index(name)] = value
        if rows["main_spectrum"]:
            rows["rows"][FAMILY_LINKS.name] = FAMILY_LINKS.rows(self._families.links_of(place))


def _compound(rows: FeatureRows, precursor_mz: float) -> Compound:
    # Its areas follow these columns.
    row = dict(zip(_COLUMNS, *rows["rows"][COMPOUNDS.name], strict=False))
    return Compound(
        row["compound_id"],
        row["name"] or "",
        row["formula"] or "",
        row["formula_probability"] or 0.0,
        row["ions"].partition(" | ")[0],
        precursor_mz,
        row["neutral_mass"],
    )
