"""Makes a trained adapter the package's own: python training/bundled/export.py FOLDER

Weights in float16, a shorter IDF table and a tokenizer without indentation keep the folder under 10 MB.
"""

import sys

from hf_pcmorl.defaults import BUNDLED_FOLDER
from hf_pcmorl.loading import load_model

_MOST_NGRAMS = 12_000


def main(folder: str) -> None:
    model, tokenizer = load_model(folder)
    assert model.idf is not None
    model.set_idf(model.idf[:_MOST_NGRAMS].clone(), model.config.idf_documents)
    halved = {name: value.half() if value.is_floating_point() else value for name, value in model.state_dict().items()}
    model.save_pretrained(BUNDLED_FOLDER, state_dict=halved)
    tokenizer.save_pretrained(BUNDLED_FOLDER)
    tokenizer.backend_tokenizer.save(str(BUNDLED_FOLDER / "tokenizer.json"), pretty=False)


if __name__ == "__main__":
    main(sys.argv[1])
