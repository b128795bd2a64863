"""The training loop, with its solvers and its selection on a validation set. Private.

`loop` gives the steps in order, and `validation` says how the validation set is made and used.
"""
