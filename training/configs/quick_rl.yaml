# PCMORL in about 13 minutes on two cores, from a quick_mle model. A copy of the input earns no fidelity reward.
reward_copies: false
max_steps: 500
save_steps: 250
