"""`pcmorl generate --output`: a file of inputs becomes a file of groups, a few rows at a time and resumably."""
