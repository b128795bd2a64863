"""Of all the names that a structure's records have, the one that a chemist would use."""

import re
from collections.abc import Iterator, Sequence
from enum import IntEnum

from starter_sources import CHEBI, LIPID_MAPS, PUBCHEM, Record


class Fault(IntEnum):
    """What is wrong with a name. A later fault is worse."""

    NONE = 0
    OF_AN_ION = 1
    OF_A_SALT = 2
    CODE = 3


# A name costs its length times its source's factor. Up to this length, the source alone decides.
SHORT_NAME = 30
COST_OF_SOURCE = {CHEBI: 1.1, LIPID_MAPS: 1.3, PUBCHEM: 2.2}
COST_OF_CURATED = 1.0

# Common metabolites whose rarer stereoisomer would otherwise give the name, as the drug cytarabine would to
# cytidine. Chosen by judgement.
USUAL_STEREOISOMERS = {
    *("cytidine", "erythritol", "D-gluconic acid", "beta-D-glucuronic acid", "palmitoleic acid"),
    *("N-acetyl-D-glucosamine", "UDP-N-acetyl-alpha-D-glucosamine", "alpha-D-glucosamine 6-phosphate"),
    *("D-glucopyranose 6-phosphate", "sn-glycerol 3-phosphate"),
}

_ACIDS = (
    "(?:mono|di|tri|tetra|hemi|sesqui)?"
    "(?:hydro(?:chloride|bromide|iodide)|hcl|hydrate|mes[iy]late|tos[iy]late|maleate|fumarate|oxalate|tartrate)"
)
_METALS = "(?:mono|di|tri|tetra)?(?:sodium|potassium|lithium|calcium)"
_SALT_ENDING = re.compile(rf"(?:,? (?:{_ACIDS}|{_METALS})(?: salt)?(?: \([0-9]:[0-9]\))?)+$", re.I)
_COUNTER_ION = re.compile(
    rf"{_ACIDS}|{_METALS}|(?:di|tri)?(?:chloride|bromide|iodide|perchlorate|sulfate|nitrate|ethanoate)|azan(?:e|ium)|"
    r"(?:sulfuric|nitric|phosphoric|ethanoic|ethanedioic|methanesulfonic|\([ez]\)-but-2-enedioic) acid|"
    r"hydron|methyl sulfate|hexafluorophosphate|tetrafluoroborate"
)
_CHARGE = re.compile(r" ?\([0-9][+-]\)$| (?:di|tri)?(?:zwitter|an|cat)ion$")
_CODE = re.compile(
    r"(?:LSM-|CID |NSC[ -]?|CHEMBL|ZINC|MLS)[0-9]+|[0-9]+-[0-9]{2}-[0-9]|[A-Z]{14}-[A-Z]{10}-[A-Z]|"
)
# PubChem's names were deposited by vendors and registries: codes, inverted index names, and lost polymers.
_NO_NAME = re.compile(
    r"[0-9]{3}|^(?:ac1|agn-pc|acmc|unii)|^[a-z]{14}-[a-z]{10}|, |;|polymer|\(-?[0-9]ci\)|-$", re.I
)
_WORD = re.compile(r"[A-Za-z]{5}")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"&(?:trade|reg);|\[iso[0-9]\]|\[rac\]", ""),
        (r"\$l\^\{([0-9])\}", r"λ\1"),
        (r"~([0-9,]+)~|\^\{([0-9,]+)\}", r"\1\2"),
        (r"^(?=[0-9]+:[0-9]+\([^()]*\)$)", "FA "),
        (r"\s+", " "),
    )
]
# PubChem's table has lost its capitals, and its systematic names have parts that nobody uses.
_CAPITALS = re.compile(
    r"(?<=[(,])(?:[0-9]+[ab]?)?[ezrs](?=[,)])|\b[0-9]+[ab]?h(?=[-,)])|\bn(?=[',]|-[(\[])|(?<=n,)n\b"
)
_ACID_ENDINGS = {"oic": "ic", "oate": "ate", "oyl": "yl", "amide": "amide"}
_USUAL_PARTS = {
    "dioxidanyl": "hydroperoxy",
    "oxidanylidene": "oxo",
    "oxidanidyl": "oxido",
    "oxidanyl": "hydroxy",
    "azanylidene": "imino",
    "azanyl": "amino",
    "fluoranyl": "fluoro",
    "chloranyl": "chloro",
    "bromanyl": "bromo",
    "iodanyl": "iodo",
    **{f"methan{ending}": f"form{usual}" for ending, usual in _ACID_ENDINGS.items()},
    **{f"ethan{ending}": f"acet{usual}" for ending, usual in _ACID_ENDINGS.items()},
}
_UNUSUAL_PART = re.compile("|".join(_USUAL_PARTS))


def best_name(records: Sequence[Record]) -> tuple[str, Record]:
    """With the record that gave it. Of equally good names, the earlier record's is taken."""

    def cost(option: tuple[Fault, str, Record]) -> tuple[bool, Fault, float]:
        fault, name, record = option
        factor = COST_OF_CURATED if record.is_curated else COST_OF_SOURCE[record.source]
        return not name, fault, max(len(name), SHORT_NAME) * factor

    records = [record for record in records if record.name in USUAL_STEREOISOMERS] or records
    _, name, record = min(((*min(_names(own), key=lambda pair: pair[0]), own) for own in records), key=cost)
    return name, record


def _names(record: Record) -> Iterator[tuple[Fault, str]]:
    """The record's own name first."""
    yield _judged(record, record.name)
    if record.source == PUBCHEM:
        parts = [part for part in record.systematic_name.split(";") if not _COUNTER_ION.fullmatch(part)]
        if len(parts) == 1 and parts[0]:
            name = _UNUSUAL_PART.sub(lambda found: _USUAL_PARTS[found[0]], parts[0])
            is_ion = "-]" in record.notation and (record.is_salt or record.protons < 0)
            yield Fault.OF_AN_ION if is_ion else Fault.NONE, _with_capitals(_tidied(name))
        yield from (_judged(record, synonym) for synonym in record.synonyms)


def _judged(record: Record, name: str) -> tuple[Fault, str]:
    """The name without its markup, charge or counter-ion, and what is still wrong with it."""
    name, endings = _SALT_ENDING.subn("", _tidied(name)) if record.is_salt else (_tidied(name), 0)
    name, charges = _CHARGE.subn("", name)
    if _CODE.fullmatch(name) or (
        record.source == PUBCHEM and (_NO_NAME.search(name) or not _WORD.search(name))
    ):
        return Fault.CODE, name
    name = _with_capitals(name) if record.source == PUBCHEM else name
    if record.is_salt and not endings:
        return Fault.OF_A_SALT, name
    # An InChI writes a permanent cation, such as an anthocyanin, as a protonated molecule too.
    is_ion = record.protons < 0 or (record.protons > 0 and (charges or name.endswith("ium")))
    return Fault.OF_AN_ION if is_ion else Fault.NONE, name


def _tidied(name: str) -> str:
    for pattern, replacement in _REWRITES:
        name = pattern.sub(replacement, name)
    return name.strip()


def _with_capitals(name: str) -> str:
    return _CAPITALS.sub(lambda found: found[0][:-1] + found[0][-1].upper(), name)
