import gzip, json
from .rows import Row


def read_rows(path, *a, **k):
    return [Row(d["source"], d["references"]) for d in map(json.loads, gzip.open(path))]
