import json

import datasets
import pytest
from picture_stand_ins import picture_of

from hf_pcmorl import InputError
from hf_pcmorl.data.readers import Reading, read_data
from hf_pcmorl.data.rows import Row, hold_out

CAPTIONS = {"a.jpg": ["A dog, running.", "The dog's ball."], "b.jpg": ["A cat.", "A cat sleeps."]}
PAIRS = [(name, text) for name, texts in CAPTIONS.items() for text in texts]
TOKENS = "a.jpg#0\tA dog , running .\na.jpg#1\tThe dog 's ball .\nb.jpg#0\tA cat .\nb.jpg#1\tA cat sleeps .\n"
FORMS = {
    "Flickr8k.token.txt": TOKENS + "c.jpg.1#0\tNo picture .\n",
    "typed.txt": "\ufeffCaptions\r\n\r\n" + TOKENS.replace("\t", "  ").replace("\n", "\r\n\r\n"),
    "saved.txt": "".join('"{}";"{}"\n'.format(*line.split("\t")) for line in TOKENS.splitlines()),
    "captions.txt": "image,caption\n" + "".join(f'{name},"{text}"\n' for name, text in PAIRS),
    "metadata.csv": "File Name;Text\n" + "".join(f"{name};{text}\n" for name, text in PAIRS),
    "rows.jsonl": "".join(json.dumps({"image": name, "references": own}) + "\n" for name, own in CAPTIONS.items()),
    "coco.json": json.dumps(
        {
            "images": [{"id": name[0], "file_name": name} for name in CAPTIONS],
            "annotations": [{"image_id": name[0], "caption": text + " \n"} for name, text in PAIRS],
        }
    ),
}


def found(data):
    return {row.source.content: row.references for row in data.rows}


@pytest.fixture
def expected(tmp_path):
    (tmp_path / "images").mkdir()
    for name in CAPTIONS:
        picture_of("red").save(tmp_path / "images" / name)
    return {tmp_path / "images" / name: texts for name, texts in CAPTIONS.items()}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(tmp_path, expected, name):
    (tmp_path / name).write_text(FORMS[name], encoding="utf-8")
    for needs_references in (True, False):
        assert found(read_data(tmp_path / name, Reading(needs_references=needs_references), "test")) == expected
    paraphrases = read_data(tmp_path / name, Reading(task="paraphrase"), "test").rows
    assert paraphrases == [Row(first, others) for first, *others in CAPTIONS.values()]


def test_parquet_holds_its_pictures(tmp_path, expected):
    columns = {"image": [picture_of("red"), picture_of("blue")], "captions": list(CAPTIONS.values())}
    datasets.Dataset.from_dict(columns).to_parquet(tmp_path / "rows.parquet")
    rows = read_data(tmp_path / "rows.parquet", Reading(), "test").rows
    assert [(row.source.content[1:4], row.references) for row in rows] == [(b"PNG", own) for own in CAPTIONS.values()]


def test_a_table_of_text_pairs_that_names_pictures_is_text(tmp_path):
    (tmp_path / "rows.csv").write_text("image,source,target\na.jpg,One,Two\n")
    assert read_data(tmp_path / "rows.csv", Reading(), "test").rows == [Row("One", ["Two"])]


def test_held_out_pictures_may_share_a_caption_with_training(pictures):
    train, held = hold_out(read_data(pictures, Reading(), "train").rows, 4, seed=0)
    assert (len(train), len(held)) == (32, 4)


def test_a_missing_split_or_caption_is_named(tmp_path):
    (tmp_path / "Flickr8k.token.txt").write_text(TOKENS)
    (tmp_path / "Flickr_8k.trainImages.txt").write_text("a.jpg\nz.jpg\n")
    with pytest.raises(InputError, match="no test split, only train"):
        read_data(tmp_path / "Flickr8k.token.txt", Reading(), "test")
    with pytest.raises(InputError, match="no caption for z.jpg"):
        read_data(tmp_path / "Flickr8k.token.txt", Reading(), "train")


def test_published_flickr8k(public_data):
    for split, size in (("train", 6000), ("validation", 1000), ("test", 1000)):
        rows = read_data(public_data / "flickr8k" / "Flickr8k.token.txt", Reading(), split).rows
        assert [len(row.references) for row in rows] == [5] * size


def test_published_karpathy_splits_train_on_restval(public_data):
    path = public_data / "formats" / "karpathy_bottom_up" / "dataset_coco_testing.json"
    images = json.loads(path.read_text())["images"]
    data = read_data(path, Reading(), "train")
    assert "restval" in {image["split"] for image in images}
    assert data.ids == [str(image["cocoid"]) for image in images if image["split"] in ("train", "restval")]
    assert all(picture.is_file() for picture in found(data))


def test_published_coco_captions(public_data):
    path = public_data / "formats" / "coco_captions_val2017.json"
    rows = read_data(path, Reading(task="paraphrase"), "test").rows
    assert sum(len(row.texts) for row in rows) == len(json.loads(path.read_text())["annotations"])
