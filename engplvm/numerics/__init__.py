"""Linear algebra, the exponential and the optimisers, each written once."""
