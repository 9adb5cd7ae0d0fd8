"""One Accelerate loop, the objectives that run on it, and what it saves."""
