"""How models of formats 1 to 3 judge formulas and hits. Only the package `model` imports it. Private."""
