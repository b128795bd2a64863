"""A model in words and tables, for the terminal and for the reports."""

from dataclasses import dataclass, field
from typing import Any

from mkl_sop.spectra.cleaning import CLEANING_STEPS

Info = dict[str, Any]


@dataclass(frozen=True)
class ShownTable:
    """A table of formatted cells with a title and notes, which the terminal and the reports both show."""

    title: str
    headers: list[str]
    rows: list[list[str]]
    numbers_from: int | None = None
    """The first column that holds numbers."""
    notes: list[str] = field(default_factory=list)


def model_card(info: Info) -> list[ShownTable]:
    """Return all the tables that describe a model, from its `info`."""
    return [
        settings_table(info),
        data_table(info),
        kernel_table(info),
        accuracy_table(info),
        risk_table(info),
    ]


def settings_table(info: Info) -> ShownTable:
    """Return a table of the training settings, with a note on what the model reveals of its library."""
    rows = [
        ["Predictor", info["method"]],
        ["Kernel weights", info["mkl"]],
        ["Fingerprint", info["fingerprint"]],
        ["Fingerprint kernel", info["fingerprint_kernel"]],
        ["Training candidates", info["training_candidates"]],
        ["Fragment tolerance", f"{info['fragment_ppm']:g} ppm"],
        *([["Fragmentation network", _about_network(info["network"])]] if "network" in info else []),
        ["Trained with", f"mkl-sop {info['version']}, RDKit {info['rdkit']}"],
    ]
    stored, advice = " and ".join(info["landmarks"]), "share it as you would its library"
    note = "The model holds no spectrum or record."
    if stored:
        note = f"The model holds each training compound's {stored}: {advice}."
    elif any(fit["least_compounds_per_feature"] == 1 for fit in info["polarities"].values()):
        note = f"The model keeps features of single compounds: {advice}."
    return ShownTable("Settings", ["Setting", "Value"], rows, notes=[note])


def _about_network(network: Info) -> str:
    start = "the bundled one" if network["starts_from_bundled"] else "nothing"
    return f"{network['weights']:,} weights, trained from {start} on {network['ions']:,} ions"


def data_table(info: Info) -> ShownTable:
    """Return a table of how many training spectra were read, dropped and repaired, and peaks left out."""
    rows = [["Spectra read", f"{info['spectra_read']:,}"]]
    for verb in ("dropped", "repaired"):
        rows += [
            [f"{verb.capitalize()}: {why}", f"{count:,}"] for why, count in info[f"spectra_{verb}"].items()
        ]
    removed = info.get("peaks_removed", {})
    rows += [
        [f"Left out: {what}", f"{removed[step]:,}"]
        for step, what in CLEANING_STEPS.items()
        if step in removed
    ]
    rows.append(["Structures in the training databases", f"{info['database_structures']:,}"])
    return ShownTable("Data", ["What", "Count"], rows, numbers_from=1)


def kernel_table(info: Info) -> ShownTable:
    """Return a table of the spectral kernels, with each polarity's weights μ_k and any γ_k."""
    columns = [
        (f"{symbol} {polarity[:3]}", fit[key], style)
        for polarity, fit in info["polarities"].items()
        for key, symbol, style in (("mu", "μ_k", ".3f"), ("gamma", "γ_k", "g"))
        if fit[key]
    ]
    rows = [
        [name, description, *(format(values[name], style) for _, values, style in columns)]
        for name, description in info["kernels"].items()
    ]
    return ShownTable(
        "Kernels", ["Kernel", "Compares", *(column[0] for column in columns)], rows, numbers_from=2
    )


def accuracy_table(info: Info) -> ShownTable:
    """Return a table of each polarity's training size, regularisation and held-out Top-1 accuracy."""

    def describe(fit: Info) -> dict[str, str]:
        cells = {"Compounds": f"{fit['compounds']:,}", "Spectra": f"{fit['spectra']:,}"}
        if "fitted_on_landmarks" in fit:
            cells["Fitted on landmarks"] = f"{fit['fitted_on_landmarks']:,}"
        cells["ℓβ" if info["method"] == "sosc" else "λ"] = f"{fit['lambda']:g}"
        if held := fit["held_out"]:
            cells["Held-out compounds"] = f"{held['queries']:,}"
            cells["Their median number of candidates"] = f"{held['median_candidates']:g}"
            cells["Held-out Top-1"] = f"{held['top_1'] / held['queries']:.0%}"
            cells["The same, with no peaks"] = f"{held['top_1_no_peaks'] / held['queries']:.0%}"
        if "calibrated" in fit:
            cells["Gives a confidence"] = "yes" if fit["calibrated"] else "no"
        return cells

    fits, notes = info["polarities"].values(), []
    network = info.get("network", {})
    # Before format 4, training could hold out compounds that the bundled network had learned from.
    may_know = network.get("starts_from_bundled") and not network.get("held_out_are_unseen")
    if may_know and any(fit["held_out"] for fit in fits):
        notes.append(
            "The held-out figures may be optimistic, as the bundled network may know those compounds."
        )
    return _by_polarity("Fit", info, list(map(describe, fits)), notes)


def risk_table(info: Info) -> ShownTable:
    """Return a table of each polarity's quadratic risks and bounds on the loss, with when those apply."""
    fits = list(info["polarities"].values())
    if "risks" not in fits[0]:
        return ShownTable(
            "Risks", [], [], notes=["This model's format records no risks; train it again to get them."]
        )

    def bound(value: float) -> str:
        return f"{value:.3f}" + (" (vacuous)" if value >= 1 else "")

    def describe(fit: Info) -> dict[str, str]:
        risks = fit["risks"]
        cells = {"Quadratic risk in training": f"{risks['quadratic_risk']:.3f}"}
        if held := fit["held_out"]:
            cells["Quadratic risk, held out"] = f"{held['quadratic_risk']:.3f}"
            cells["Bound on the held-out loss: twice that"] = bound(2 * held["quadratic_risk"])
        if risks["pac_bayes_bound"] is not None:
            cells["PAC-Bayes bound on the loss, at 95%"] = bound(risks["pac_bayes_bound"])
        return cells

    notes = [
        "The loss ½‖ψ(y) − ψ(ŷ)‖² is at most 1, so a bound from 1 on is vacuous: it says nothing. "
        "Both bounds need the answer among the candidates, and concern the kernel score alone."
    ]
    if learnt := fits[0]["risks"]["broken_assumptions"]:
        notes.append(f"The PAC-Bayes bound does not apply, as the same sample chose {', '.join(learnt)}.")
    else:
        notes.append(
            "The PAC-Bayes bound applies to compounds and merged spectra drawn as the library's were."
        )
    return _by_polarity("Risks", info, list(map(describe, fits)), notes)


def _by_polarity(title: str, info: Info, columns: list[dict[str, str]], notes: list[str]) -> ShownTable:
    labels = dict.fromkeys(label for column in columns for label in column)
    rows = [[label, *(column.get(label, "–") for column in columns)] for label in labels]
    return ShownTable(title, ["", *map(str.capitalize, info["polarities"])], rows, 1, notes)
