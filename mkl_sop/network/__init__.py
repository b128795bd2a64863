"""The graph network that gives each fragment of a molecule its probability.

A molecule is first fragmented in silico (`mkl_sop.chem.cleavage`). A cut is one chain bond, or two bonds of a
ring, whose cleavage splits the molecule into two sides. A fragment structure is what remains when one to
three sides are lost. The network (`forward`) has these parts:

- Atoms. Five layers of message passing turn each atom's element, bonds and rings, and the kind of ion, into a
  vector.
- Cuts. Each side of a cut gets a vector from its broken bonds, and from the atoms that are lost and kept.
- Fragment structures. Each adds up the vectors of its lost sides, of the molecule and of its own contents,
  which keeps thousands of them cheap. A softmax over all of them follows.
- Outcomes. A structure's probability is divided among the ions that it may give: by a hydrogen shift from −5
  to 4, or by losing water or CO too (`outcomes`).
- Rearrangements. A softmax over up to 5,000 common ions and losses gets a learned share of the probability
  (`vocabulary`).
- Energy. All outputs come for eight collision energies, which training finds by itself. The measured
  spectrum's own shape mixes them, so no collision energy need be stated.

A molecule's probabilities add up to one. So a candidate loses by easy cleavages that the spectrum lacks, as
it gains by those that it has.

The forward pass is written once, over a few array operations (`operations`). Ranking runs them as compiled
loops. Training wraps the same loops for autograd (`gradients`), so no deep-learning framework is needed.
`likelihood` has the objective, and `mkl_sop.training.network` the schedule.
"""
