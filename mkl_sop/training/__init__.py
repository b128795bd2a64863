"""The training loop, with its solvers and its selection on a validation set. Private."""
