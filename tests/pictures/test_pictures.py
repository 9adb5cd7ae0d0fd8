import base64
import pickle

import numpy as np
import pytest
import torch
from PIL import Image
from transformers import AutoModel

from hf_pcmorl import InputError, open_picture
from hf_pcmorl.pictures.regions import feature_files
from hf_pcmorl.pictures.storage import StoredFeatures, read_features
from hf_pcmorl.pictures.vision import vision_encoder

# Dark on the left and white on the right, so that a turn or a lost channel shows.
GREYS = np.repeat([[68] * 16 + [255] * 16], 16, axis=0).astype(np.uint8)
UPRIGHT = Image.fromarray(GREYS).convert("RGB")


def turned():
    image = UPRIGHT.transpose(Image.Transpose.ROTATE_90)
    image.getexif()[0x0112] = 6  # "turn it clockwise to view"
    return image


def black_where_transparent():
    return Image.fromarray(np.dstack([GREYS * (GREYS < 255)] * 3 + [(GREYS < 255) * np.uint8(255)]))


FORMS = {
    "plain.jpg": UPRIGHT,
    "plain.webp": UPRIGHT,
    "grey.png": UPRIGHT.convert("L"),
    "deep.png": Image.fromarray(GREYS.astype(np.uint16) * 257),
    "palette.png": UPRIGHT.quantize(2),
    "clear.png": black_where_transparent(),
    "print.jpg": UPRIGHT.convert("CMYK"),
    "turned.jpg": turned(),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_what_a_viewer_shows(tmp_path, name):
    FORMS[name].save(tmp_path / name, exif=FORMS[name].getexif(), quality=100)
    for content in (tmp_path / name, (tmp_path / name).read_bytes(), Image.open(tmp_path / name)):
        np.testing.assert_allclose(np.asarray(open_picture(content), float), np.asarray(UPRIGHT), atol=6)


@pytest.mark.parametrize("kept", [0, 10, -20])
def test_a_corrupt_picture_is_named(tmp_path, kept):
    UPRIGHT.save(path := tmp_path / "torn.jpg")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="cannot read .*torn.jpg"):
        open_picture(path)


def test_features_are_the_class_token_and_the_means_of_patches(vision_model):
    pixels = torch.randn(2, 3, 16, 16, generator=torch.Generator().manual_seed(0))
    states = AutoModel.from_pretrained(vision_model)(pixels).last_hidden_state.detach()
    encoder = vision_encoder(str(vision_model), torch.device("cpu"))
    features = encoder(pixels, 2).float()
    with torch.autocast("cpu"):
        assert torch.equal(encoder(pixels, 2).float(), features)
    top_right = states[:, [3, 4, 7, 8]].mean(1)
    torch.testing.assert_close(features[:, [0, 2]], torch.stack([states[:, 0], top_right], 1), atol=2e-3, rtol=0)


def test_every_form_of_region_features_gives_the_same_arrays(tmp_path):
    arrays = {str(number): np.random.default_rng(number).random((number, 6), np.float32) for number in (3, 10)}
    for form in ("npy", "npz"):
        (tmp_path / form).mkdir()
    lines = []
    for name, array in arrays.items():
        np.save(tmp_path / "npy" / name, array)
        np.savez_compressed(tmp_path / "npz" / name, feat=array, boxes=array[:, :4])
        boxes, features = (base64.b64encode(part.tobytes()).decode() for part in (array[:, :4], array))
        lines.append(f"{name}\t640\t480\t{len(array)}\t{boxes}\t{features}\r\n")
    (tmp_path / "regions.tsv.0").write_text("".join(lines))
    before = sorted(tmp_path.rglob("*"))
    for location in ("npy", "npz", "regions.tsv.0", "."):
        found = feature_files(tmp_path / location)
        np.testing.assert_equal({name: np.asarray(StoredFeatures.at(path)) for name, path in found.items()}, arrays)
    assert sorted(tmp_path.rglob("*")) == before
    (tmp_path / "regions.tsv.0").write_text("".join(lines)[:-30])
    with pytest.raises(InputError, match="regions.tsv.0, line 2"):
        feature_files(tmp_path / "regions.tsv.0")


def test_features_are_never_unpickled_and_never_nan(tmp_path):
    (tmp_path / "a.npy").write_bytes(pickle.dumps([1.0]))
    np.savez(tmp_path / "b.npz", feat=np.array([{}], dtype=object))
    for name in ("a.npy", "b.npz"):
        with pytest.raises(InputError, match=f"cannot read features from .*{name}"):
            read_features(tmp_path / name)
    np.save(tmp_path / "c.npy", [[1.0, np.nan]])
    with pytest.raises(InputError, match="c.npy hold NaN"):
        np.asarray(StoredFeatures.at(tmp_path / "c.npy"))
