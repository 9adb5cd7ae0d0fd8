"""Each table's models and lines. The papers' settings come from the `paper_*` configs, at either size."""

from typing import NamedTuple

import yaml

from ..errors import require_choice
from ..shipped import shipped_config
from .plan import COPY, FIXED, GREEDY, Decoding, Fields, Line, Model, Section, Table, distinct, top1
from .published import PUBLISHED, RECIPE_MEASURES, STRATEGY_1, STRATEGY_2

SIZES = ("small", "full")

# Where our defaults depart from the first paper's method, and not merely from its size and schedule.
_METHOD = {
    "mle": (
        "free_nats",
        "kl_weight",
        "latent_dropout",
        "spread_latents",
        "faithful_scale",
        "diverse_scale",
        "condition_on_preference",
    ),
    "rl": ("beta", "reward_copies", "temperature", "mle_weight"),
}
_OF_THE_TASK = ("task", "sigma_slope", "alpha", "both_directions")
# A small run validates at its start and its end alone, to spend its minutes on training.
_BRIEF_VALIDATION = {"save_steps": 100_000, "max_validation_rows": 200, "validation_r": [0.0, 0.9]}
_BASELINES = {
    "lstm_attention": "LSTM-Att",
    "transformer": "Transformer",
    "xlan": "X-LAN",
    "scvae": "SCVAE",
    "cvae": "CVAE",
}


class _Task(NamedTuple):
    mle_config: str
    rl_config: str
    rows: int  # of the paper's training data
    references: int
    full_step_seconds: tuple[float, float]  # MLE and RL on two cores, from benchmarks/paper_steps.py
    small_rl: Fields  # for the paper's rows at small size


_GENTLER = {"learning_rate": 1e-4}  # for rows whose validation score falls at the usual rate
_TASKS = {
    "quora": _Task("paper_mle", "paper_quora_rl", 116_263, 1, (2.4, 20), {}),
    "coco_paraphrase": _Task("paper_mle", "paper_coco_paraphrase_rl", 78_733, 4, (2.4, 16), _GENTLER),
    "coco_caption": _Task("paper_coco_caption_mle", "paper_coco_caption_rl", 113_287, 5, (3.8, 29), _GENTLER),
    "flickr8k": _Task("paper_coco_caption_mle", "paper_coco_caption_rl", 6000, 5, (3.8, 29), _GENTLER),
}
_SMALL_SECONDS = 240  # for each stage, on one core
_SMALL = {"mle": {"max_steps": 550, "batch_size": 64, "warmup_steps": 50}, "rl": {"max_steps": 170}}
_SMALL_STEPS = {"mle_lstm_attention": 810, "mle_transformer": 520, "mle_xlan": 635}  # which take as long as PACVAE's
_SMALL_FREE_NATS = 2  # under the paper's KL term, so short a run learns to ignore its latent


def build_table(name: str, size: str, overrides: dict[str, Fields]) -> Table:
    """`overrides` holds trainer fields by stage."""
    require_choice("the table", name, PUBLISHED)
    require_choice("--size", size, SIZES)
    table = _recipes(size) if name == "recipes" else _first_papers(name, size)
    return table.with_fields(overrides)


def _config(name: str) -> Fields:
    return yaml.safe_load(shipped_config(name).read_bytes())


def _paper_and_ours(stage: str, config: str, is_small: bool) -> tuple[Fields, Fields]:
    """The fields of the paper's method and of our defaults, for one size of model and one schedule."""
    paper, method = _config(config), _METHOD[stage]
    if not is_small:
        return paper, {name: value for name, value in paper.items() if name not in method}
    ours = {name: paper[name] for name in _OF_THE_TASK if name in paper} | _BRIEF_VALIDATION | _SMALL[stage]
    return ours | {name: paper[name] for name in method}, ours


def _first_papers(name: str, size: str) -> Table:
    task, is_small = _TASKS[name], size == "small"
    mle, our_mle = _paper_and_ours("mle", task.mle_config, is_small)
    rl, our_rl = _paper_and_ours("rl", task.rl_config, is_small)
    if is_small:
        mle["free_nats"] = _SMALL_FREE_NATS
        rl |= task.small_rl

    def model(name: str, label: str, fields: Fields, start: str | None = None, **more: object) -> Model:
        stage, examples = ("rl", task.rows) if start else ("mle", task.rows * task.references)
        step_seconds = task.full_step_seconds[stage == "rl"]
        if is_small:
            fields = fields | {"max_steps": _SMALL_STEPS.get(name, fields["max_steps"])}
            step_seconds = _SMALL_SECONDS / fields["max_steps"]
        return Model(name, label, stage, fields, examples, step_seconds, start, **more)  # type: ignore[arg-type]

    models = [
        model(f"mle_{kind}", f"MLE {label}", mle | _config(f"baseline_{kind}_mle"))
        for kind, label in _BASELINES.items()
    ]
    models += [
        model(f"rl_{kind}", f"RL {_BASELINES[kind]}", rl | _config("baseline_cider_rl"), f"mle_{kind}")
        for kind in ("xlan", "scvae", "cvae")
    ]
    baselines = [Line(one.label, one.name) for one in models]
    sweep = tuple(top1(step / 10) for step in range(11))
    for slope in (mle["sigma_slope"], 3 - mle["sigma_slope"]):
        suffix = "" if slope == mle["sigma_slope"] else f"_sigma{slope}"
        models += [
            model(f"pacvae{suffix}", f"PACVAE, λσ = {slope}", mle | {"sigma_slope": slope}, sweep=sweep),
            model(f"pcmorl{suffix}", f"PCMORL, λσ = {slope}", rl, f"pacvae{suffix}", sweep=sweep),
        ]
    models += [
        model("default_mle", "Our defaults, MLE", our_mle),
        model("default_rl", "Our defaults", our_rl, "default_mle", sweep=sweep[::3]),
    ]
    ablations = [
        model("pacvae_no_reg", "PACVAE, no L_reg", mle | {"sigma_slope": 0}, is_ablation=True),
        model("pcmorl_no_reg", "PCMORL, no L_reg", rl, "pacvae_no_reg", is_ablation=True),
        model("pcmorl_no_diversity", "PCMORL, no diversity reward", rl | {"beta": 0}, "pacvae", is_ablation=True),
    ]

    def ends(label: str, name: str) -> list[Line]:
        return [Line(f"{label}, r = {r:g}", name, top1(r)) for r in (0, 0.9)]

    untrained = [Line("A fixed output", FIXED), *[Line("Copying the input", COPY)] * (mle["task"] == "paraphrase")]
    first = [*untrained, *baselines, *ends("PACVAE", "pacvae"), *ends("PCMORL", "pcmorl")]
    first += [*ends("Our defaults, MLE", "default_mle"), *ends("Our defaults", "default_rl")]
    second = [Line("RL X-LAN, 5-best beam", "rl_xlan", distinct())]
    second += [Line(f"PCMORL, distinct, r = {r:g}", "pcmorl", distinct(r)) for r in (0, 0.8, 0.9)]
    second += [Line(f"Our defaults, {how}", "default_rl", how) for how in (distinct(), *map(_select, (0, 0.9)))]
    copies = ("copy_share",) * (mle["task"] == "paraphrase")
    sections = [
        Section("Strategy 1: each latent's best text", (*STRATEGY_1, *copies), first),
        Section("Strategy 2: five distinct texts", (*STRATEGY_2, *copies), second),
        Section("Ablations", (*STRATEGY_2, *copies), [line for one in ablations for line in ends(one.label, one.name)]),
    ]
    return Table(name, size, mle["task"], {one.name: one for one in (*models, *ablations)}, sections, group_size=5)


def _select(r: float) -> Decoding:
    return Decoding("select", r)


def _recipes(size: str) -> Table:
    mle, rl = _config("paper_recipe_mle"), _config("paper_recipe_rl")
    teacher: Fields = {"num_train_epochs": 20, "batch_size": 256}
    seconds, rows = {"teacher": 0.08, "mle": 1.5, "rl": 5.0}, 40_000
    if size == "small":
        brief: Fields = _BRIEF_VALIDATION | {"validation_r": [0.0], "max_validation_rows": 100}
        no_latent = {name: mle[name] for name in ("latent", "condition_on_preference")}
        mle = _config("quick_recipe_mle") | no_latent | brief | {"batch_size": 32, "max_steps": 500}
        rl = {name: rl[name] for name in ("temperature", "mle_weight", "group_size")} | brief
        rl |= {"batch_size": 32, "learning_rate": 4e-4, "max_steps": 150}
        teacher = _config("quick_teacher")
        seconds |= {"mle": 1.4, "rl": 4.0}

    def model(name: str, label: str, stage: str, fields: Fields, teacher: str | None = None) -> Model:
        return Model(name, label, stage, fields, rows, seconds[stage], "mle" if stage == "rl" else None, teacher)

    def paid(*rewards: str, weights: tuple[float, ...] = (1,)) -> Fields:
        return rl | {"rewards": list(rewards), "reward_weights": list(weights)}

    both = paid("teacher", "bleu:4", weights=(1, 10))  # the paper gives no weights; BLEU-4 moves far less
    by_sentence = _GENTLER if size == "small" else {}  # at the others' rate, texts loop on a well-paid sentence
    papers_loss = teacher | {"direction_weight": 0, "antisymmetric": False}
    ours = {name: value for name, value in rl.items() if name not in _METHOD["rl"]} | {"rewards": ["teacher"]}
    teachers = [
        model("relative_teacher", "The relative teacher", "teacher", papers_loss),
        model("absolute_teacher", "The absolute teacher", "teacher", papers_loss | {"order": "absolute"}),
        model("default_teacher", "Our teacher", "teacher", teacher),
    ]
    models = [
        model("mle", "MLE", "mle", mle),
        model("rouge", "+ ROUGE-L", "rl", paid("rouge_l") | {"mle_weight": 0.0016}),  # γ = 0.9984
        model("bleu1", "+ BLEU-1", "rl", paid("bleu:1")),
        model("absolute", "+ absolute teacher", "rl", paid("teacher"), "absolute_teacher"),
        model("relative", "+ relative teacher", "rl", paid("teacher") | by_sentence, "relative_teacher"),
        model("relative_bleu4", "+ relative teacher + BLEU-4", "rl", both | by_sentence, "relative_teacher"),
        model("default_rl", "+ our teacher, with our defaults", "rl", ours, "default_teacher"),
    ]
    lines = [Line("A fixed output", FIXED, GREEDY), *(Line(one.label, one.name, GREEDY) for one in models)]
    section = Section("Greedy recipes", (*RECIPE_MEASURES, "words", "repeat_share"), lines)
    return Table("recipes", size, "recipe", {one.name: one for one in (*teachers, *models)}, [section], group_size=1)
