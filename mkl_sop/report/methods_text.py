"""A paragraph for a paper's methods section."""

from typing import Any

from mkl_sop.legacy.model_formats import completed_info
from mkl_sop.libraries.analogues import LEAST_PEAKS, LEAST_SIMILARITY
from mkl_sop.ranking.levels import CREDIBLE, SURE_DESPITE_POOR_FIT
from mkl_sop.ranking.ranking import POOR_FIT
from mkl_sop.ranking.terms import TERMS
from mkl_sop.results.files import has_families
from mkl_sop.spectra.annotation import TOLERANCE_FLOOR_MZ
from mkl_sop.study.error_rates import describe_error_rate
from mkl_sop.study.pair_evidence import LEAST_SAMPLES
from mkl_sop.study.prior import describe_prior
from mkl_sop.study.samples import BLANK_FACTOR
from mkl_sop.study.spectral_links import LINKING_SIMILARITY, MANY_PEAKS

_IOKR = "input-output kernel regression (Brouard et al., Bioinformatics 32, 2016)"
_MP_IOKR = "magnitude-preserving input-output kernel regression (Brouard et al., PMLR 77, 2017)"
_PREDICTORS = {
    "iokr": _IOKR,
    "mp-iokr": _MP_IOKR,
    "mp-iokr-joint": _MP_IOKR,
    "mp-iokr-simulated": f"{_MP_IOKR} with simulated spectra of the training candidates",
    "iokr-simulated": f"{_IOKR} on measured and simulated spectra",
    "sosc": "structured output prediction by sample compression (Giguère et al., PMLR 28, 2013)",
}
_WEIGHTS = {"uniform": "uniform weights", "align": "ALIGN weights", "alignf": "ALIGNF weights"}


def methods_paragraph(run: dict[str, Any]) -> str:
    """Return a paragraph that says how the run was done, with citations, from the content of its run.json."""
    settings, info = run["settings"], completed_info(run["model_info"]) if "model_info" in run else None
    sentences = [f"MS/MS spectra were annotated with mkl-sop {run['version']}."]
    lists = [source for source in run["candidates"] if source.startswith("lists in ")]
    if databases := [source for source in run["candidates"] if source not in lists]:
        # The starter database holds LIPID MAPS in the releases that have the setting `learn_prior`.
        lipids = ", LIPID MAPS of October 2020," * ("learn_prior" in settings)
        starter = f"mkl-sop's starter database (ChEBI release 195{lipids} and a subset of PubChem)"
        floor = f" (at least {settings['least_mda']:g} mDa)" if settings.get("least_mda") else ""
        sentences.append(
            f"Candidate structures within {settings['ppm']:g} ppm{floor} of the precursor were taken from "
            f"{' and '.join(databases).replace('the starter database', starter)}."
        )
    if lists:
        sentences.append("Each feature's own list of candidate structures was ranked.")
    sentences += _about_references(settings)
    if settings.get("elements"):
        sentences.append(
            f"Candidates and formulas were limited to the elements {', '.join(settings['elements'])}."
        )
    of_ions = _about_ions(settings, info)
    sentences.append(of_ions)
    if not settings["ignore_formula"]:
        sentences.append("Where it stated a formula, only that formula's candidates were ranked.")
    ppm = settings["fragment_ppm"]
    least_mda = ppm * TOLERANCE_FLOOR_MZ / 1000
    # Earlier releases had no such setting, and no such cleaning.
    if "least_mda" in settings:
        sentences.append(
            "Repeated m/z values were summed, and side lobes, isotope peaks and noise were left out."
        )
    sentences.append(
        f"Fragment peaks were assigned subformulas within {ppm:g} ppm (at least {least_mda:g} mDa)."
    )
    if info:
        compounds = " and ".join(f"{fit['compounds']:,} {name}" for name, fit in info["polarities"].items())
        is_bundled = any(file["path"] == "(bundled) default.model" for file in run["inputs"])
        library = (
            "of public libraries"
            if is_bundled and "ion_evidence" in info["terms"]
            else "of MassBank"
            if is_bundled
            else "of a spectral library"
        )
        terms = [
            term
            for term in TERMS
            if term.name in (*info["terms"], *run.get("optional_terms", ()))
            and (term.is_in_fast or not settings.get("fast"))
        ]
        *firsts, last = (term.description for term in terms)
        sentences.append(
            f"Fingerprints were predicted by {_PREDICTORS[info['method']]} over {len(info['kernels'])} "
            f"spectral kernel{'s' * (len(info['kernels']) > 1)} with {_WEIGHTS[info['mkl']]}, trained on "
            f"{compounds} compounds {library}."
        )
        if "network" in info and not settings.get("fast"):
            start = ", starting from mkl-sop's bundled one" * info["network"]["starts_from_bundled"]
            sentences.append(f"Fragmentation was learned by a graph neural network{start}.")
        sentences.append(f"Candidates were scored by {', '.join(firsts)}{', and ' * bool(firsts)}{last}.")
        if settings.get("prior"):
            sentences.append(f"That count was the column {settings['prior']}.")
        if settings.get("fast"):
            sentences.append("Isomers were ranked by the predicted fingerprint alone (the option --fast).")
        if not settings.get("fast") and any(fit.get("calibrated") for fit in info["polarities"].values()):
            sentences.append("Confidences were calibrated on library compounds held out from training.")
    # Only releases without a learned prior did this.
    if settings.get("preset") and not settings.get("fast") and "learn_prior" not in settings:
        sentences.append("A halogenated first hit without evidence for its formula was set aside.")
    sentences += _about_the_study(run)
    if further := [ion for ion in run.get("assigned_ions", ()) if ion not in of_ions]:
        sentences.append(f"Stated adducts, charges or related ions also gave {', '.join(further)}.")
    if of_errors := describe_error_rate(run):
        has_references = bool(settings.get("library") or settings.get("standards"))
        sentences.append(
            "Candidates competed with their unlisted close isomers and with unknown structures of each "
            "formula. The first was named if it or a close isomer had a probability of at least "
            f"{CREDIBLE:g}, or {SURE_DESPITE_POOR_FIT:g} with a formula fit below {POOR_FIT:g}"
            f"{', or if it matched a reference' * has_references}."
        )
        sentences += of_errors
        sentences.append(
            "Lipids were recognised by the fragments of their head groups and chains, and named in the "
            "shorthand of Liebisch et al. (J. Lipid Res. 61, 2020)."
        )
    # Earlier releases had no such setting, and gave no levels or classes.
    if "rt_window" in settings:
        if not settings["fast"]:
            sentences.append(
                "Classes were predicted in NPClassifier's ontology (Kim et al., J. Nat. Prod. 84, 2021)."
            )
        sentences.append("Confidence levels follow Schymanski et al. (Environ. Sci. Technol. 48, 2014).")
    hits = "Hits other than those of level 1" if settings.get("standards") else "Hits"
    sentences.append(
        f"{hits} are putative annotations of 2D structures, not confirmed with reference standards."
    )
    return " ".join(sentences)


def _about_the_study(run: dict[str, Any]) -> list[str]:
    sentences, runs = [], run.get("mass_calibration", [])
    if any(own["precursors"] or own["fragments"] for own in runs):
        sentences.append(
            "Mass errors were scored against the offset and spread of each run's confident hits."
        )
    if runs:
        areas = ", correlated areas" * (len(run["samples"]) >= LEAST_SAMPLES)
        sentences.append(
            "Adducts, isotopologues and in-source fragments of one compound were grouped by co-elution, "
            f"mass differences, shared fragments{areas} and any exported ion identities, "
            "and annotated together."
        )
    if of_prior := describe_prior(run):
        sentences.append(
            "A prior on the candidates' origin, halogens and predicted class was learned from the run "
            "itself, by maximising its marginal likelihood, and added to the scores."
        )
        sentences += of_prior
    if has_families(run):
        sentences.append(
            "Compounds were grouped into families by molecular networking, where a peak may carry the "
            f"precursors' shift. A link needed an entropy similarity of {LINKING_SIMILARITY:g} with "
            f"{LEAST_PEAKS} matching peaks, or {LEAST_SIMILARITY:g} with {MANY_PEAKS}."
        )
    if any(sample["is_blank"] for sample in run.get("samples", ())):
        sentences.append(
            f"Features that no sample had at {BLANK_FACTOR:g} times the blanks' mean area were flagged."
        )
    return sentences


def _about_references(settings: dict[str, Any]) -> list[str]:
    window = f"within {settings.get('rt_window', 0):g} s"
    texts = {
        "library": "Spectra were compared with the references in {}, whose structures joined the candidates.",
        "standards": f"Spectra and retention times ({window}) were compared with the standards in {{}}.",
        "suspects": "The suspects in {} were looked for, and being listed did not affect a score.",
    }
    return [text.format(settings[name]) for name, text in texts.items() if settings.get(name)]


def _about_ions(settings: dict[str, Any], info: dict[str, Any] | None) -> str:
    fits = info["polarities"] if info else {}
    tried = [
        ion
        for name, fit in fits.items()
        if settings["ion_mode"] in (name, None)
        for ion in fit.get("ion_odds", ())
    ]
    mode = f"{settings['ion_mode']} " if settings["ion_mode"] else ""
    if named := settings["adduct"]:
        assumed = f"{named} were tried" if "," in named else f"{named} was assumed"
    else:
        assumed = f"the ions {', '.join(tried)} were tried" if tried else f"the common {mode}ions were tried"
    if settings.get("ignore_adduct"):
        return f"An adduct that a spectrum stated counted only as a hint, and {assumed}."
    return f"Where a spectrum stated no adduct, {assumed}."
