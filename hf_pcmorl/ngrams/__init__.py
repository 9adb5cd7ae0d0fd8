"""Words, n-grams, IDF and the compiled kernels that rewards and scores share."""
