collect_ignore_glob = ["*/load_pcmorl.py"]  # part of a saved model
