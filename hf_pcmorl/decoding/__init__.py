"""Greedy search, sampling and beam search on token ids, against the backbone interface."""
