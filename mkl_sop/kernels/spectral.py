"""The spectral kernels by name. Stored models depend on their features: a changed one needs a new name.

Every kernel is normalised, and has the forms NAME:poly and NAME:gaussian. Tree kernels, PPK and Gaussian
forms are not in the group `default`, because in cross-validation on MassBank they cost time and added nothing
to it.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from mkl_sop.kernels import formulas, peaks, trees
from mkl_sop.kernels.custom import SpectralKernel, custom_features, installed_kernel
from mkl_sop.kernels.forms import Form
from mkl_sop.kernels.vectors import SparseVector, as_matrix, common_keys, products, unit
from mkl_sop.spectra.annotation import Fragments
from mkl_sop.support.arrays import Floats
from mkl_sop.support.errors import MklSopError, quoted

Comparison = Callable[[Sequence[SparseVector], Sequence[SparseVector]], Floats]


class UnknownKernel(MklSopError):
    """The error for a name that is neither a built-in kernel nor one of the user's own."""

    def __init__(self, name: str) -> None:
        super().__init__(f"there is no kernel {quoted(name)}; choose from {', '.join([*KERNELS, *GROUPS])}")
        self.name = name


@dataclass(frozen=True)
class Kernel:
    """A spectral kernel: the features that it takes from a spectrum, and how it compares two sets of them."""

    name: str
    description: str
    features: Callable[[Fragments], SparseVector]
    comparison: Comparison | None = None
    """The function that gives the kernel matrix, if that is not the cosine of the features."""
    form: Form | None = None
    is_custom: bool = False

    @property
    def is_explicit(self) -> bool:
        """Whether it is the plain cosine of its features, so that a model needs no landmarks for it."""
        return self.comparison is None and self.form is None

    def encode(self, fragments: Fragments) -> SparseVector:
        """Return a spectrum's features, scaled to unit length unless the kernel has its own `comparison`."""
        return self.features(fragments) if self.comparison else unit(self.features(fragments))

    def matrix(self, first: Sequence[SparseVector], second: Sequence[SparseVector]) -> Floats:
        """Return the kernel's values as `first` × `second`, for spectra that `encode` has prepared."""
        values = (self.comparison or _cosines)(first, second)
        return self.form(values) if self.form else values


def _cosines(first: Sequence[SparseVector], second: Sequence[SparseVector]) -> Floats:
    vocabulary = common_keys(first, 1)
    return products(as_matrix(first, vocabulary), as_matrix(second, vocabulary))


_DEFAULT = (
    Kernel("NB", "fragment formulas, by presence", partial(formulas.fragment_formulas, "exact", 0.0)),
    Kernel("NI", "fragment formulas, by intensity", partial(formulas.fragment_formulas, "exact", 0.5)),
    Kernel("RLB", "precursor losses, by presence", partial(formulas.precursor_losses, "exact", 0.0)),
    Kernel("RLI", "precursor losses, by intensity", partial(formulas.precursor_losses, "exact", 0.5)),
    Kernel("PL", "losses between fragments", formulas.pair_losses),
    Kernel("NH", "fragments' heavy atoms", partial(formulas.fragment_formulas, "heavy atoms", 0.25)),
    Kernel("RLH", "losses' heavy atoms", partial(formulas.precursor_losses, "heavy atoms", 0.25)),
    Kernel("NS", "fragments' CH2 series", partial(formulas.fragment_formulas, "homologues", 0.25)),
    Kernel("CEC", "the molecule's element counts", formulas.element_counts),
)
_ON_TREES = (
    Kernel("LB", "tree losses, by presence", partial(trees.edge_losses, 0.0)),
    Kernel("LC", "tree losses, by count", partial(trees.path_counts, 1, 1)),
    Kernel("LI", "tree losses, by intensity", partial(trees.edge_losses, 0.5)),
    Kernel("CP2", "tree paths of two losses", partial(trees.path_counts, 2, 2)),
    Kernel("CPC", "tree paths of any length", partial(trees.path_counts, 1, None)),
    Kernel("CSC", "subtrees", trees.edge_list, trees.common_subtrees),
)
_PPK = Kernel("PPK", "peaks and losses, as Gaussians", peaks.peak_gaussians)
KERNELS = {kernel.name: kernel for kernel in (*_DEFAULT, _PPK, *_ON_TREES)}
GROUPS = {"default": _DEFAULT, "trees": _ON_TREES, "all": tuple(KERNELS.values())}
KERNELS_WITHOUT_PEAKS = (KERNELS["CEC"],)


def choose_kernels(choices: str | SpectralKernel | Iterable[str | SpectralKernel]) -> tuple[Kernel, ...]:
    """Return the distinct kernels for names such as "default,PPK,NI:gaussian" and users' own objects."""
    listed = list(choices) if isinstance(choices, Iterable) and not isinstance(choices, str) else [choices]
    own = [choice for choice in listed if not isinstance(choice, str)]
    chosen: dict[str, Kernel] = {}
    for choice in listed:
        for text in choice.split(",") if isinstance(choice, str) else [_wrapped(choice).name]:
            base, colon, form = (part.strip() for part in text.partition(":"))
            for member in [grouped.name for grouped in GROUPS.get(base.lower(), ())] or [base]:
                kernel = kernel_named(member + colon + form, own)
                chosen.setdefault(kernel.name, kernel)
    if not chosen:
        raise MklSopError("at least one kernel is needed")
    return tuple(chosen.values())


def kernel_named(name: str, own: Iterable[object] = ()) -> Kernel:
    """Return the kernel for NAME or NAME:FORM, or raise `UnknownKernel`.

    The built-in kernels are searched first, then the user's objects in `own`, then installed packages.
    """
    base, colon, form_text = name.partition(":")
    kernel = KERNELS.get(base.upper()) or next(
        (wrapped for wrapped in map(_wrapped, own) if wrapped.name == base), None
    )
    if kernel is None:
        if (installed := installed_kernel(base)) is None:
            raise UnknownKernel(base)
        kernel = _wrapped(installed)
    if not colon:
        return kernel
    form = Form.parse(form_text)
    return replace(
        kernel, name=f"{kernel.name}:{form}", description=f"{form.kind} form of {kernel.name}", form=form
    )


def _wrapped(kernel: object) -> Kernel:
    if not isinstance(kernel, SpectralKernel) or isinstance(kernel, type):
        raise MklSopError(f"a kernel must be a name, or an object with `name` and `features`, not {kernel!r}")
    name = str(kernel.name)
    if not re.fullmatch(r"\w{1,40}", name, re.ASCII) or name.upper() in KERNELS or name.lower() in GROUPS:
        raise MklSopError(f"the kernel name {quoted(name)} is taken, or is not just letters, digits and _")
    return Kernel(name, "features of your own", partial(custom_features, kernel), is_custom=True)
