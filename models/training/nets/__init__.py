"""The nets, one a file. Each maps normalised pixels to a list of logits, one for each of its outputs."""
