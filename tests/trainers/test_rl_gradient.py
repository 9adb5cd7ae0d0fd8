import pytest
import torch
from oracles import Definitions
from support import EOS, all_texts, random_model, text_log_probs

from hf_pcmorl.data.rows import Row
from hf_pcmorl.data.vocabulary import word_tokenizer
from hf_pcmorl.decoding.sampling import greedy
from hf_pcmorl.decoding.stepper import Decoded
from hf_pcmorl.randomness import RowRandom
from hf_pcmorl.trainers import rl

ROWS = [Row("a b", ["b a", "a a b"]), Row("b", ["b b"]), Row("a", ["a"])]
LIMIT, ALPHA, BETA = 3, 0.5, 2.0


@pytest.fixture
def objective(monkeypatch, request):
    monkeypatch.setattr(rl, "default_limits", lambda mask, _: torch.full((len(mask),), LIMIT))
    tokenizer = word_tokenizer(["a a b"], 10, 1)
    fields = {"group_size": 2, "alpha": ALPHA, "beta": BETA, "both_directions": False, "reward_copies": request.param}
    arguments = rl.RLArguments(
        output_dir="-", train_file="-", model_name_or_path="-", temperature=1.0, mle_weight=0, **fields
    )
    return rl.RLObjective(random_model(len(tokenizer), seed=1, dropout=0.5), tokenizer, ROWS, arguments).train()


def step(objective, monkeypatch, samples):
    """The trainer's batch and summed loss, had it sampled these texts."""
    tokens = torch.tensor([[*text, *[0] * (LIMIT - len(text))] for text in samples])
    drawn = Decoded(tokens, torch.tensor([len(text) for text in samples]))
    monkeypatch.setattr(rl, "greedy_and_sample", lambda stepper, *_: (greedy(stepper), drawn))
    with torch.no_grad():
        batch, totals = objective.prepare([0], RowRandom([("row",)], "cpu"), 0)
    loss, figures = objective(batch, totals)
    return batch, loss * totals["tokens"], figures


@pytest.mark.parametrize("objective", [True, False], ids=["paper", "copies unpaid"], indirect=True)
def test_the_estimators_mean_is_the_exact_gradient(objective, monkeypatch):
    model, texts = objective.model, all_texts([0, 1, 3, 4, 5], LIMIT)
    batch, *_ = step(objective, monkeypatch, texts[:2])
    r, memory = float(batch.preference[0, 1]), model.encode(**batch.inputs)
    conditions = model.group_conditions(memory, batch.preference, batch.noise)
    decoded = greedy(model.stepper(memory, conditions, torch.tensor([LIMIT])))
    baseline = [tuple(text[:length]) for text, length in zip(decoded.tokens.tolist(), decoded.lengths, strict=True)]
    oracle = Definitions([[f"{text} EOS" for text in row.references] for row in ROWS])

    def spelt(text):
        letters = ["ab"[token - 4] for token in text if token >= 4]
        return " ".join(letters + ["EOS"] * bool(letters and text[-1] == EOS))

    exact, estimate = 0, 0
    for slot in range(2):
        probabilities = text_log_probs(model, memory, conditions[0, slot], texts).exp()
        for text, probability in zip(texts, probabilities, strict=True):
            group = [text if at == slot else baseline[at] for at in range(2)]
            is_paid = objective.arguments.reward_copies or "a b" not in spelt(text)
            fidelity = is_paid * oracle.cider(spelt(text), ["b a EOS", "a a b EOS"])
            exact += probability * ((1 - r) * ALPHA * fidelity + r * BETA * oracle.self_cider(list(map(spelt, group))))
            estimate -= probability.detach() * step(objective, monkeypatch, group)[1]

    weights = [weight for weight in model.parameters() if weight.requires_grad]
    expected, found = (
        torch.cat([part.flatten() for part in torch.autograd.grad(total, weights)]) for total in (exact, estimate)
    )
    assert expected.norm() > 0.1
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize("objective", [False], indirect=True)
def test_samples_that_equal_their_greedy_texts_give_a_zero_loss(objective, monkeypatch):
    objective.model.backbone.output_bias.data[4] = 100
    _, loss, figures = step(objective, monkeypatch, [(4, 4, 4)] * 2)
    assert loss == 0
    assert figures["unfinished_share"] == 100
