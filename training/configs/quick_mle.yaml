# PACVAE in about 11 minutes on two cores, for some 100,000 sentence pairs. The model is the default one.
task: paraphrase
max_steps: 1800
save_steps: 900
logging_steps: 100
