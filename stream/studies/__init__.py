"""How well a model does on labelled events, and the experiments of Wilkins et al. (1999)."""
