"""`strategy="select"`: choosing a group from a pool of texts, without references."""
