"""How every command parses its options, and shows them in its help."""

from collections import Counter
from typing import Any

from typer import BadParameter
from typer.core import TyperCommand

# A command with more options than this shows them in the groups below, each in this order.
_MOST_UNGROUPED = 12
_GROUPS = {
    "Options": "out model export force help",
    "Samples": "quant metadata",
    "Reference spectra and suspects": "library standards references annotations suspects rt-window",
    "Structures": "db candidates lists exclude elements",
    "Mass tolerances": "instrument ppm fragment-ppm",
    "What the spectra's files leave out or get wrong": (
        "ion-mode adduct precursor-mz rt-tolerance ignore-adduct ignore-formula"
    ),
    "The study and its prior": "no-prior no-study preset prior with-prior",
    "What is measured": "known-adduct split folds match remove-answers classes compare",
    "The method": "method mkl kernels fingerprint fingerprint-kernel training-candidates from-scratch",
    "Time and memory": "top-k tables-only fast memory resume jobs scheduler",
}
_PLACES = {
    f"--{name}": (title, place)
    for place, (title, name) in enumerate(
        (title, name) for title, names in _GROUPS.items() for name in names.split()
    )
}


class Command(TyperCommand):
    """A command that refuses a repeated option of one value, and whose help groups its options."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse as Typer does, which would silently drop all but the last value of a repeated option."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and not option.multiple and not getattr(option, "is_flag", False):
                cause = f"it takes one value, but is given {count} times"
                raise BadParameter(cause, ctx, param_hint=repr(option.opts[0]))
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Write the arguments, and then the options under a heading for each group."""
        parameters = self.get_params(ctx)
        options = [parameter for parameter in parameters if parameter.param_type_name == "option"]
        if len(options) <= _MOST_UNGROUPED:
            super().format_options(ctx, formatter)
            return
        groups = {"Arguments": [parameter for parameter in parameters if parameter not in options]}
        for option in sorted(options, key=lambda option: _PLACES[option.opts[0]][1]):
            groups.setdefault(_PLACES[option.opts[0]][0], []).append(option)
        for title, group in groups.items():
            with formatter.section(title):
                formatter.write_dl([parameter.get_help_record(ctx) for parameter in group])
