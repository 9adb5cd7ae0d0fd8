"""Reading rows from files and the Hub, preparing them for training, and building a vocabulary."""
