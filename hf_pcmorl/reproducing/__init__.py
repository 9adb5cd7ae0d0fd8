"""The papers' tables: what their rows are, training them, and what the scores say of the papers' claims."""
