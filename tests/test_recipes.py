import json

import pytest
from oracles import coco_scores
from recipe_stand_ins import recipes
from support import flags, mle_flags

import hf_pcmorl
from hf_pcmorl.data.readers import read_rows
from hf_pcmorl.data.rows import Row
from hf_pcmorl.metrics.actions import Lexicon
from hf_pcmorl.trainers.launch import train_mle, train_rl

LEXICON = {"chop": ["shape"], "bake": ["cookedness", "temperature"], "fry": ["cookedness"]}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_a_recipe_is_one_row_however_it_is_saved(tmp_path):
    recipe = {"title": "Tea", "ingredients": ["1 cup water", "tea"], "directions": ["Boil it.", "Pour it."]}
    (tmp_path / "a.jsonl").write_text(json.dumps(recipe))
    (tmp_path / "a.csv").write_text('Title;Ingredients;Instructions\nTea;"1 cup water\r\ntea";"Boil it.\nPour it."\n')
    expected = [Row("Tea\n1 cup water\ntea", ["Boil it. Pour it."])]
    assert read_rows(tmp_path / "a.jsonl") == read_rows(tmp_path / "a.csv") == expected


def test_the_papers_generator_learns_and_is_tuned_by_a_teacher(recipe_file, teacher, pcmorl, tmp_path):
    sizes = {"max_steps": 150, "batch_size": 16, "hidden_size": 48, "learning_rate": 0.02, "max_output_tokens": 40}
    train_mle(mle_flags(tmp_path / "mle", train_file=recipe_file, backbone="recipe", copy_gate=False, **sizes))
    tuning = {"model_name_or_path": tmp_path / "mle", "rewards": f"teacher:{teacher}"}
    train_rl(flags(tmp_path / "rl", train_file=recipe_file, **tuning))
    [log] = json.loads((tmp_path / "rl" / "checkpoint-4" / "trainer_state.json").read_text())["logs"]
    assert log["order"] > 0.1

    pipe, new = hf_pcmorl.pipeline(tmp_path / "rl", seed=0, r=0, group_size=2), list(recipes(10, 2))
    groups = pipe(new)
    assert pipe(new[0]) == groups[0]
    named = [
        any(line.split()[-1] in group[0] for line in one["ingredients"]) for one, group in zip(new, groups, strict=True)
    ]
    assert sum(named) >= 8
    (tmp_path / "verbs.json").write_text(json.dumps(LEXICON))
    table = pcmorl(
        "evaluate", "--model", "rl", "--data", recipe_file, "--limit", 4, "--r", 0, "--lexicon", "verbs.json"
    )
    assert "action B1" in table and "copying" not in table


def test_a_pretrained_backbone_trains_on_recipes(backbone, recipe_file, tmp_path):
    fields = {"backbone_name_or_path": backbone, "hidden_size": None, "vocab_size": None, "max_output_tokens": 8}
    train_mle(mle_flags(tmp_path, train_file=recipe_file, learning_rate=1e-3, **fields))
    first, last = json.loads((tmp_path / "checkpoint-4" / "trainer_state.json").read_text())["validations"]
    assert last["objective"] > first["objective"]
    assert hf_pcmorl.pipeline(tmp_path).model.config.task == "recipe"


def test_a_verb_of_two_words_is_one_action():
    lexicon = Lexicon({"Stir-fry": ["cookedness"], "stir": ["composition"], "fry": ["cookedness"]})
    assert lexicon.actions("Stir, add, then stir-fry; it stir fries. Fry.") == ["stir", "stir_fry", "stir_fry", "fry"]


def test_action_and_state_change_bleu_score_the_verbs_alone():
    outputs = [["Chopping done, fry it. It bakes. It bakes."], ["Fried."]]
    scores = hf_pcmorl.score(outputs, [["Chop and bake, then chop."], ["Bake, or fry."]], lexicon=LEXICON)
    actions = coco_scores(["chop fry bake bake", "fry"], [["chop bake chop"], ["bake fry"]])[0]
    changes = coco_scores(["s c c t c t", "c"], [["s c t s"], ["c t c"]])[0]
    assert [scores["action_bleu1"], scores["state_bleu1"]] == pytest.approx(
        [100 * actions["bleu1"], 100 * changes["bleu1"]]
    )
    assert (scores["repeat_share"], scores["words"]) == pytest.approx((100 / 6, 4.5))
