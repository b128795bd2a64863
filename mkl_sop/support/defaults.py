"""Defaults that the command line shows in its help, so they must import nothing."""

PPM = 10.0
LEAST_MDA = 3.0
FRAGMENT_PPM = 15.0
TOP_K = 10
RT_TOLERANCE = 20.0
METHOD = "mp-iokr"
MKL = "alignf"
KERNELS = "default"
FINGERPRINT_KERNEL = "linear"
TRAINING_CANDIDATES = "isomers"
PREDICTED_ADDUCT = "[M+H]+"
FOLDS = 5
REMOVED_ANSWERS = "0.1,0.5,0.8,1"
MEMORY_GB = 8
RT_WINDOW = 15.0
