"""What an exporter says about which of its features are one compound."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

# Plain keys of MZmine's ion identity networks, in its MGF files and tables.
_NETWORK_KEYS = ("annotationnetworknumber", "ionidentitiesiinid", "iinid")
# Plain keys of MZmine's and CAMERA's groups of correlated peak shapes.
_SHAPE_KEYS = ("corrgroupid", "correlationgroupid", "featuregroup", "pcgroup")
_MSDIAL_KEYS = ("postcurationresult", "comment")
_MSDIAL_PARTNER = re.compile(r"(?:isotope of |adduct linked to )([0-9]+)")
_MSDIAL_HEAVIER = re.compile(r"found in higher mz's MsMs_([0-9]+)")
_MSDIAL_PARENT_KEY = "isotopetrackingparentid"
IDENTITY_KEYS = frozenset(
    (*_NETWORK_KEYS, *_SHAPE_KEYS, *_MSDIAL_KEYS, _MSDIAL_PARENT_KEY, "compoundid", "compoundmass")
)


@dataclass(frozen=True)
class IonIdentity:
    """The links from one feature to others, as MZmine, CAMERA or MS-DIAL exported them."""

    network: str | None
    """The id of the ion identity network. Features that share it are ions of one compound."""
    shape_group: str | None
    """The id of a group of features whose chromatographic peak shapes correlate."""
    partners: list[str]
    """The ids of the features of which this one is an isotopologue or another adduct."""
    heavier: list[str]
    """The ids of the features whose MS2 spectra have this one as a peak."""


def is_in_network(fields: Mapping[str, str]) -> bool:
    """Return whether the feature is in an ion identity network, whose adducts MZmine infers from masses."""
    return any(key in fields for key in _network_keys(fields))


def _network_keys(fields: Mapping[str, str]) -> tuple[str, ...]:
    # Libraries have a COMPOUND_ID too, but no COMPOUND_MASS beside it.
    return (*_NETWORK_KEYS, *(["compoundid"] if "compoundmass" in fields else []))


def ion_identity(fields: Mapping[str, str]) -> IonIdentity:
    """Return the links that the fields of a spectrum or of a table's row state. The keys are plain keys."""
    network, shape_group = (
        next((fields[key].removesuffix(".0") for key in keys if key in fields), None)
        for keys in (_network_keys(fields), _SHAPE_KEYS)
    )
    comments = "; ".join(fields.get(key, "") for key in _MSDIAL_KEYS)
    partners = _MSDIAL_PARTNER.findall(comments)
    partners += [fields[_MSDIAL_PARENT_KEY]] if _MSDIAL_PARENT_KEY in fields else []
    return IonIdentity(network, shape_group, partners, _MSDIAL_HEAVIER.findall(comments))
