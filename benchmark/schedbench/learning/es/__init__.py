"""Evolution: CMA-ES over the weights of a small network."""
