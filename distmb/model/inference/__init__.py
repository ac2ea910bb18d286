"""One engine for every question about a model: what is probable, given what is known.

`query.ask` finds the hidden cells and the families that matter in each row, and `engine.solve`
hands each row to the cheapest method that is right for it. `posterior` uses them for predictions
and likelihoods, and `model.questions` for queries and samples.
"""
