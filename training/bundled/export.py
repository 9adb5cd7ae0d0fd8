"""Makes a trained adapter the package's own: python training/bundled/export.py FOLDER

Weights are stored in float16 and the tokenizer without indentation, which keeps the folder under 10 MB.
"""

import sys

from hf_pcmorl.loading import BUNDLED_FOLDER, load_model


def main(folder: str) -> None:
    model, tokenizer = load_model(folder)
    halved = {name: value.half() if value.is_floating_point() else value for name, value in model.state_dict().items()}
    model.save_pretrained(BUNDLED_FOLDER, state_dict=halved)
    tokenizer.save_pretrained(BUNDLED_FOLDER)
    tokenizer.backend_tokenizer.save(str(BUNDLED_FOLDER / "tokenizer.json"), pretty=False)


if __name__ == "__main__":
    main(sys.argv[1])
