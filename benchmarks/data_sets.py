"""The public sets that the from-scratch models are trained on: their files, and what a card says of each."""

from typing import NamedTuple

from hf_pcmorl.data.readers import Reading, read_data


class DataSet(NamedTuple):
    title: str
    kind: str  # what a model of it is
    credit: str
    split: str  # how its test rows stand to the paper's
    faults: str
    script: str
    alpha: float  # the paper's, for this task
    # Written for the card, since no text of a set may be passed on. With none, the first test pictures are shown.
    sample_inputs: tuple[str, ...] = ()
    file: str = "{split}.jsonl.gz"

    def rows(self, folder, split):
        return read_data(folder / self.file.format(split=split), Reading(), split).rows


DATA_SETS = {
    "quora": DataSet(
        "Quora (random split)",
        "paraphraser of English questions",
        "the duplicate-question pairs that Quora published (Iyer, Dandekar and Csernai, 2017)",
        "**The split is ours**, as the paper's is not released: it is random, so two thirds of the test pairs share a "
        "question with training.",
        "It drops details, changes meanings and breaks grammar",
        "quora.sh",
        0.5,
        (
            "How can I become better at public speaking?",
            "Why do cats sleep so much during the day?",
            "Is it worth learning Rust if I already know Python?",
        ),
    ),
    "coco_paraphrase": DataSet(
        "COCO Captions (one caption as the source)",
        "rewriter of English captions",
        "COCO Captions (Chen et al., 2015): one caption of a picture is the source, and its others are the references",
        "**The split is ours**, and has a sixth of the paper's training pictures.",
        "It writes another caption for the same scene, not a true paraphrase: it drops and invents details",
        "coco_paraphrase.sh",
        1,
        (
            "A woman in a yellow coat waits for a bus in the rain.",
            "Two giraffes reach for leaves beside a wooden fence.",
            "A slice of pizza and a salad sit on a blue plate.",
        ),
    ),
    "flickr8k": DataSet(
        "Flickr8k",
        "captioner of photographs, over frozen DINOv2 features",
        "Flickr8k (Hodosh, Young and Hockenmaier, 2013)",
        "The split is the set's own. The paper captions COCO, so its figures do not compare.",
        "It knows mostly people and dogs outdoors, and gets colours, counts and actions wrong",
        "flickr8k.sh",
        1,
        file="Flickr8k.token.txt",
    ),
}
