"""Years of simulated records, and how fast the API answers over them."""
