"""A perceptron with one hidden layer, and its file."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self

import numpy as np

from mkl_sop.support.arrays import Floats, SparseMatrix


@dataclass(frozen=True, eq=False)
class Perceptron:
    """A network with one hidden layer of rectified linear units.

    A subclass adds the arrays that say what its inputs and outputs mean.
    """

    inputs: Floats
    """Features × hidden units. One feature is a constant, which serves as the bias."""
    outputs: Floats
    """Hidden units × outputs, and a last row of biases."""

    def logits(self, features: SparseMatrix) -> Floats:
        """Return the outputs before the softmax, as rows × outputs, for a matrix of rows × features."""
        return np.asarray((features @ self.inputs).clip(min=0) @ self.outputs[:-1] + self.outputs[-1])

    @classmethod
    def read(cls, path: Path) -> Self:
        """Return the perceptron in an .npz file that `write` made, with its weights in single precision."""
        with np.load(path) as stored:
            arrays = (stored[column.name] for column in fields(cls))
            return cls(*(own.astype(np.float32) if own.dtype == np.float16 else own for own in arrays))

    def write(self, path: Path) -> None:
        """Write the arrays to a compressed .npz file, with floating-point numbers in half precision."""
        arrays = {column.name: getattr(self, column.name) for column in fields(self)}
        halved = {name: array.astype(np.float16) for name, array in arrays.items() if array.dtype.kind == "f"}
        np.savez_compressed(path, **arrays | halved)
