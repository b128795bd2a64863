"""Which ions to try for a feature, from what its file, the user and the model say.

The polarity comes from the adduct, or else from the spectrum. If neither states one, all polarities of the
model are tried.

A file's adduct is only a hint under `--ignore-adduct`, where its reader takes it for a program's default, and
where MZmine's ion identity network inferred it from mass differences alone. A hinted ion gets the odds of
[M+H]+ or [M-H]-, and competes with the other ions.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from mkl_sop.chem.adducts import Adduct, parse_adduct
from mkl_sop.io.tables.ion_identities import is_in_network
from mkl_sop.search.ions import Ion, IonOdds, default_ions, named_ions, stated_ions
from mkl_sop.search.query import Unrankable, first_known
from mkl_sop.search.settings import SearchSettings
from mkl_sop.spectra.isotopes import charge_from_spacing
from mkl_sop.spectra.spectrum import Feature, polarity_of, sign_of
from mkl_sop.spectra.warnings import FeatureWarning, WarningKind


@dataclass(frozen=True)
class IonChoice:
    """The ions to try for a feature, with a warning for each assumption that was made."""

    ions: list[Ion]
    is_known: bool
    """Whether the file or the user states one adduct, so that the spectrum need not decide."""
    warnings: list[FeatureWarning] = field(default_factory=list)


def choose_ions(
    feature: Feature, ion_odds: IonOdds, named_adducts: Sequence[Adduct], settings: SearchSettings
) -> IonChoice:
    """Return the ions to try for a feature, or raise `Unrankable`.

    The file's adduct is taken unless it is only a hint. Otherwise the ions that the user names are tried or,
    if there are none, those of the model.
    """
    problem = first_known(block.adduct_problem for block in feature.blocks)
    if problem and not settings.ignore_adduct:
        raise Unrankable(f"{problem} (--ignore-adduct ranks it all the same)")
    sign = sign_of(first_known(spectrum.polarity for spectrum in feature.spectra))
    text = first_known(spectrum.adduct for spectrum in feature.spectra)
    adduct = parse_adduct(text, sign) if text else None
    signs = list(dict.fromkeys(tried.sign for tried in ion_odds))
    if sign := adduct.sign if adduct else sign:
        if sign not in signs:
            raise Unrankable(f"the model was not trained on {polarity_of(sign)} ions")
        signs = [sign]
    hint = adduct if adduct and adduct.change is not None else None
    # The ions that a user names are for spectra that state none, so they do not replace a network's adduct.
    is_inferred = not named_adducts and any(is_in_network(own.metadata) for own in feature.spectra)
    is_a_hint = settings.ignore_adduct or is_inferred or any(own.adduct_is_a_hint for own in feature.blocks)
    if hint and not is_a_hint:
        return IonChoice(stated_ions(hint), True)

    named = [wanted for wanted in named_adducts if wanted.sign in signs and wanted.change is not None]
    if len(named) == 1:
        return IonChoice(stated_ions(named[0]), True)
    warnings = []
    if named:
        ions, tried = named_ions(named, ion_odds), "the named ones were tried"
    else:
        if sign is None:
            doubt = f"polarity unknown, so {' and '.join(map(polarity_of, signs))} ions were tried"
            warnings.append(FeatureWarning(WarningKind.UNKNOWN_POLARITY, f"{doubt} (--ion-mode sets it)"))
        ions, tried = [], "the usual ones were tried (--adduct sets it)"
    doubt = f"the file's adduct {hint} is only a hint" if hint else "adduct unknown"
    warnings.append(FeatureWarning(WarningKind.UNKNOWN_ADDUCT, f"{doubt}, so {tried}"))
    if not named:
        charges, of_charge = _charges(feature, adduct)
        ions, warnings = default_ions(ion_odds, signs, charges), warnings + of_charge
    return IonChoice(_with_hint(ions, hint, may_add=not named) if hint else ions, False, warnings)


def _charges(feature: Feature, adduct: Adduct | None) -> tuple[list[int], list[FeatureWarning]]:
    """Return the sizes of charge to try, and a warning if the stated one is in doubt.

    Instruments misjudge the charge, so one above 1 is believed only where the isotope spacing shows it.
    """
    stated = first_known(spectrum.charge for spectrum in feature.spectra) or (
        abs(adduct.charge) if adduct else 1
    )
    spaced = charge_from_spacing(feature.isotope_pattern)
    if stated <= 1 or spaced == stated:
        return [max(stated, 1)], []
    doubt = f", but the isotope spacing shows {spaced}" if spaced else " without isotopes, so 1 was tried too"
    warning = FeatureWarning(WarningKind.DOUBTFUL_CHARGE, f"charge {stated} is stated{doubt}")
    return [spaced] if spaced else [1, stated], [warning]


def _with_hint(ions: Sequence[Ion], hint: Adduct, *, may_add: bool) -> list[Ion]:
    """Return the ions with the hinted one at the odds of [M+H]+. If `may_add`, a missing one is added."""
    hinted = [replace(ion, log_odds=0.0) if ion.adduct == hint else ion for ion in ions]
    is_missing = all(ion.adduct != hint for ion in ions)
    return hinted + stated_ions(hint)[:1] if is_missing and may_add else hinted
