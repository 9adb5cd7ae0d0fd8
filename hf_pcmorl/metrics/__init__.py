"""Reported scores, the frontier that r traces, and its plot."""
