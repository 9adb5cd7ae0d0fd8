import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, BrokenBarrierError

import numpy as np
import pytest
import torch
from picture_stand_ins import COLOURS, picture_of
from PIL import Image
from pycocotools.coco import COCO
from support import EXAMPLES, flags, mle_flags, random_model
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer

import hf_pcmorl
from hf_pcmorl.pictures.features import features_of
from hf_pcmorl.pictures.picture import as_picture
from hf_pcmorl.trainers.launch import train_mle, train_rl

pytestmark = pytest.mark.filterwarnings("ignore::hf_pcmorl.errors.ShortGroupWarning")


@pytest.fixture
def photos(tmp_path):
    for colour in COLOURS:
        picture_of(colour, 99).save(tmp_path / f"{colour}.png")
    return [tmp_path / f"{colour}.png" for colour in COLOURS]


def test_captions_tell_new_pictures_apart_however_they_are_given(captioner, photos):
    pipe = hf_pcmorl.pipeline(captioner, seed=0, group_size=3)
    groups = pipe(photos)
    for colour, photo, group in zip(COLOURS, photos, groups, strict=True):
        assert colour in group[0]
        assert len(set(group)) == 3
        image = picture_of(colour, 99)
        assert pipe(str(photo)) == pipe(image) == pipe(np.asarray(image)) == pipe(photo.read_bytes()) == group


def test_the_auto_classes_caption_as_the_pipeline_does(captioner, photos):
    model, tokenizer = AutoModel.from_pretrained(captioner), AutoTokenizer.from_pretrained(captioner)
    batch = AutoImageProcessor.from_pretrained(captioner)(picture_of("red", 99), return_tensors="pt")
    texts = tokenizer.batch_decode(model.generate(**batch, r=1, seed=0), skip_special_tokens=True)
    assert texts == hf_pcmorl.pipeline(captioner)(photos[0], r=1, seed=0, strategy="top1")


@pytest.mark.parametrize("backbone", ["xlan", "lstm_attention", "transformer"])
def test_padding_changes_nothing(backbone):
    model = random_model(12, backbone=backbone, feature_size=6)
    features, labels = torch.randn(2, 5, 6), torch.tensor([[4, 5, 2]] * 2)
    mask, noise = torch.arange(5) < torch.tensor([[5], [2]]), torch.randn(2, 1, 4)
    both = model(features=features, attention_mask=mask, labels=labels, noise=noise).token_log_probs
    alone = model(features=features[1:, :2], labels=labels[1:], noise=noise[1:]).token_log_probs
    torch.testing.assert_close(both[1:], alone)


def test_features_are_computed_once_and_never_beside_the_data(captioner, pictures, tmp_path, monkeypatch):
    data = shutil.copytree(pictures, tmp_path / "data")
    before, seen, real = sorted(data.rglob("*")), [], hf_pcmorl.PCMORLModel.see
    monkeypatch.setattr(hf_pcmorl.PCMORLModel, "see", lambda model, pixels: seen.extend(pixels) or real(model, pixels))
    for run in ("first", "second"):
        train_rl(flags(tmp_path / run, model_name_or_path=captioner, train_file=data, max_steps=1))
    assert (len(seen), sorted(data.rglob("*"))) == (36, before)
    picture_of("blue").save(data / "0.png")
    train_rl(flags(tmp_path / "third", model_name_or_path=captioner, train_file=data, max_steps=1))
    assert len(seen) == 37


def test_runs_at_once_share_the_work_of_encoding(captioner, tmp_path, monkeypatch):
    model, seen, real = hf_pcmorl.pipeline(captioner).model, [], hf_pcmorl.PCMORLModel.see
    for shade in range(200):
        Image.new("RGB", (8, 8), (shade, 0, 0)).save(tmp_path / f"{shade}.png")
    pictures = [as_picture(path, 1) for path in tmp_path.glob("*.png")]
    in_step = Barrier(2)

    def see(model, pixels):
        seen.extend(pixels)
        with suppress(BrokenBarrierError):
            in_step.wait()
        return real(model, pixels)

    def run(_):
        try:
            return np.array(features_of(model, pictures, cached=True))
        finally:
            in_step.abort()

    alone = np.array(features_of(model, pictures, cached=False))
    monkeypatch.setattr(hf_pcmorl.PCMORLModel, "see", see)
    with ThreadPoolExecutor(2) as runs:
        for shared in runs.map(run, range(2)):
            np.testing.assert_allclose(shared, alone, atol=1e-2)
    assert 200 <= len(seen) < 360  # 400 if neither helps the other


def test_generate_writes_what_the_coco_kit_and_score_read(pcmorl, captioner, photos, tmp_path):
    images = [{"id": 7 + number, "file_name": photo.name} for number, photo in enumerate(photos)]
    captions = [{"id": at, "image_id": 7 + at, "caption": f"A {colour} square."} for at, colour in enumerate(COLOURS)]
    (tmp_path / "captions.json").write_text(json.dumps({"info": {}, "images": images, "annotations": captions}))
    options = ["--model", captioner, "--group-size", 2, "--seed", 0, "--json"]
    printed = pcmorl("generate", "--input", "captions.json", "--coco", "results.json", *options)
    assert pcmorl("generate", *(photo.name for photo in photos), *options) == printed
    (tmp_path / "printed.jsonl").write_text(printed)
    assert len(COCO("captions.json").loadRes("results.json").imgToAnns[8]) == 2
    groups = [json.loads(line)["outputs"] for line in printed.splitlines()]
    expected = hf_pcmorl.score(groups, [[entry["caption"]] for entry in captions])
    for name in ("results.json", "printed.jsonl"):
        scores = json.loads(pcmorl("score", "--predictions", name, "--data", "captions.json", "--json"))
        assert {key: scores[key] for key in expected} == expected


def test_a_model_of_region_features(public_data, pcmorl, tmp_path, photos):
    folder = public_data / "formats" / "karpathy_bottom_up"
    data = {"train_file": folder / "dataset_coco_testing.json", "features": folder / "bu" / "cocobu_att"}
    train_mle(mle_flags(tmp_path / "mle", **data))
    pipe = hf_pcmorl.pipeline(tmp_path / "mle", seed=0, strategy="top1", max_new_tokens=4)
    path = data["features"] / "57870.npz"
    assert pipe.model.config.feature_size == 2048
    assert pipe(path) == pipe(np.load(path)["feat"])
    with pytest.raises(hf_pcmorl.InputError, match="reads region features"):
        pipe(photos[0])


def test_each_model_refuses_the_others_input(captioner, trained, photos, tmp_path, capsys):
    with pytest.raises(hf_pcmorl.InputError, match="reads pictures"):
        hf_pcmorl.pipeline(captioner)("A sentence.")
    with pytest.raises(hf_pcmorl.InputError, match="reads text"):
        hf_pcmorl.pipeline(trained)(str(photos[0]))
    with pytest.raises(SystemExit):
        train_rl(flags(tmp_path / "out", model_name_or_path=captioner, train_file=EXAMPLES))
    assert "holds texts, not pictures" in capsys.readouterr().err


def test_every_bad_picture_is_named_at_once(captioner, photos, tmp_path):
    for name in ("torn.jpg", "empty.png"):
        (tmp_path / name).write_bytes(b"")
    with pytest.raises(hf_pcmorl.InputError, match="torn.jpg.*empty.png"):
        hf_pcmorl.pipeline(captioner)([tmp_path / "torn.jpg", *photos * 4, tmp_path / "empty.png"])


def test_two_pictures_never_share_a_coco_id(pcmorl, captioner, photos, tmp_path, capsys):
    (tmp_path / "more").mkdir()
    with pytest.raises(SystemExit):
        pcmorl("generate", photos[0], shutil.copy(photos[0], "more"), "--model", captioner, "--coco", "results.json")
    assert "two pictures would have the id red.png" in capsys.readouterr().err


def test_paraphrases_of_captions_are_not_scored_against_their_source(pcmorl, tmp_path):
    captions = {"a.jpg": ["A dog runs.", "The hound sprints."], "b.jpg": ["One cat sleeps.", "Some kitten naps."]}
    (tmp_path / "data.json").write_text(
        json.dumps([{"image": name, "captions": own} for name, own in captions.items()])
    )
    copies = [{"id": name, "source": own[0], "outputs": own[:1]} for name, own in captions.items()]
    (tmp_path / "copies.json").write_text(json.dumps(copies))
    scores = json.loads(pcmorl("score", "--predictions", "copies.json", "--data", "data.json", "--json"))
    assert (scores["cider"], scores["copy_share"]) == (0, 100)
