import numpy as np
import pytest

from hf_pcmorl.reproducing.claims import verdicts
from hf_pcmorl.reproducing.draws import Draws
from hf_pcmorl.reproducing.plan import top1
from hf_pcmorl.reproducing.scoring import Scored
from hf_pcmorl.reproducing.tables import build_table

INPUTS = 400
HARDNESS, NOISE = np.random.default_rng(0).normal(size=(2, INPUTS)) * [[50], [10]]
NOISE -= NOISE.mean()


def scored(cider, self_cider=0):
    per_input = {"cider": HARDNESS + cider, "self_cider": np.full(INPUTS, self_cider)}
    return Scored([[]] * INPUTS, {}, per_input)


def rl_against_mle(*gains):
    results = {
        ("mle_xlan", top1()): {seed: scored(0) for seed in range(3)},
        ("rl_xlan", top1()): {seed: scored(NOISE + gain) for seed, gain in enumerate(gains)},
    }
    [claim] = verdicts(build_table("quora", "small", {}), results)
    return claim


@pytest.mark.parametrize(("gain", "verdict"), [(2, "held"), (-2, "failed"), (0.5, "undecided")])
def test_an_interval_is_the_paired_one_of_normal_theory(gain, verdict):
    claim, margin = rl_against_mle(gain), 1.96 * NOISE.std() / INPUTS**0.5
    assert claim["mean"] == pytest.approx(gain)
    assert (claim["low"], claim["high"]) == pytest.approx((gain - margin, gain + margin), abs=0.1)
    assert (claim["verdict"], claim["seeds"]) == (verdict, 1)


def test_seeds_that_disagree_leave_a_claim_undecided():
    assert rl_against_mle(3, 3, 3)["verdict"] == "held"
    claim = rl_against_mle(15, -3, -3)
    assert (claim["mean"], claim["verdict"], claim["seeds"]) == (pytest.approx(3), "undecided", 3)


@pytest.mark.parametrize(
    ("cider", "self_cider", "lead"),
    [(80, 30, 10), (95, 0, 5), (50, 60, 0), (90, 60, -10)],
    ids=["between two points", "less diverse than all", "beyond the sweep", "beyond it and better"],
)
def test_a_curve_leads_only_where_it_is_as_diverse(cider, self_cider, lead):
    sweep = [top1(0), top1(1)]
    results = {("ours", sweep[0]): {0: scored(100, 20)}, ("ours", sweep[1]): {0: scored(80, 40)}}
    results["theirs", top1()] = {0: scored(cider, self_cider)}
    leads = Draws(results, ["ours", "theirs"]).lead_at_equal_diversity("ours", sweep, "theirs", top1())
    assert leads == pytest.approx(np.full(len(leads), lead))
