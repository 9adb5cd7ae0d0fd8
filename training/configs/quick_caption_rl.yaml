# PCMORL for two cores, from a quick_caption_mle model.
alpha: 1
max_steps: 500
save_steps: 250
