"""The graph network that gives each fragment of a molecule its probability. docs/method.md describes it."""
