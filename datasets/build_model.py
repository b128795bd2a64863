"""Train the bundled model, and keep the network that its validation used. README.md describes the inputs."""

import argparse
from pathlib import Path

from mkl_sop.api.training import run_train
from mkl_sop.io.spectra.inputs import MetadataDefaults
from mkl_sop.model.model import BUNDLED_MODEL
from mkl_sop.support.monitor import Monitor
from mkl_sop.training.settings import TrainingSettings
from mkl_sop.training.start import BUNDLED_VALIDATION_NETWORK


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", type=Path, nargs="+")
    parser.add_argument("--db", type=Path, required=True)
    arguments, settings = parser.parse_args(), TrainingSettings()
    training = run_train(
        arguments.libraries,
        [arguments.db],
        None,
        None,
        MetadataDefaults(),
        settings,
        Monitor(),
        None,
        from_scratch=True,
    )
    training.model.save(BUNDLED_MODEL)
    training.validation_network.write(BUNDLED_VALIDATION_NETWORK)


if __name__ == "__main__":
    main()
