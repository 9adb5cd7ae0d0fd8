"""What users' text needs around a model: sentences, stand-ins, style, and the facts that must survive."""
