"""Pictures, and the feature vectors that a captioner reads in their place."""
