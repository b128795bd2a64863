"""Bounds far above real use, so that a damaged file is refused quickly.

A file that exceeds a limit on its lines, records, peaks or unpacked size is an error. A molecule past a limit
is rejected, and a feature past the limit on its precursor's m/z or charge is skipped. Together with the
number of peaks that are scored, the limits on molecules and formulas bound the time for one candidate.
"""

LINE_CHARACTERS = 16_000_000
JSON_RECORD_CHARACTERS = 64_000_000
PEAKS_PER_SPECTRUM = 500_000
POINTS_PER_SURVEY_SCAN = 10_000_000
STRUCTURE_CHARACTERS = 5_000
LINES_PER_MOLECULE = 200_000
HEAVY_ATOMS = 250
RINGS = 40
PRECURSOR_MZ = 5_000.0
CHARGE = 9
UNPACKED_BYTES = 200 * 2**30
# Real text packs about 3 to 20 times. The ratio is only checked past a size that is quick to unpack.
UNPACK_RATIO = 500
UNPACK_RATIO_FROM_BYTES = 64 * 2**20
# The peaks are not explained under a formula that has more combinations of heteroatoms than this.
HETEROATOM_COMBINATIONS = 200_000
FEATURES_IN_A_REPORT = 5000
