"""`pcmorl demo`: a page and a JSON endpoint for trying models."""
