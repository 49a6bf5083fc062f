"""How well a fit predicts, and how far it is from full Bayes."""
