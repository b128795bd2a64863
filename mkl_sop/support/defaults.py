"""Defaults of options. The command line shows them in its help, so this module must import nothing."""

# The precursor's tolerance is this many ppm, but at least this many mDa.
PPM = 10.0
LEAST_MDA = 3.0
FRAGMENT_PPM = 15.0
TOP_K = 10
# In seconds: raw scans of one precursor within this time are one feature.
RT_TOLERANCE = 20.0
METHOD = "mp-iokr"
MKL = "alignf"
KERNELS = "default"
FINGERPRINT_KERNEL = "linear"
TRAINING_CANDIDATES = "isomers"
PREDICTED_ADDUCT = "[M+H]+"
FOLDS = 5
# The shares of the answers that a benchmark removes from the database to measure error rates.
REMOVED_ANSWERS = "0.1,0.5,0.8,1"
MEMORY_GB = 8
# In seconds: how far a feature may elute from a standard's or suspect's retention time.
RT_WINDOW = 15.0
