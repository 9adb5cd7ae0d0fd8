# PACVAE in about 16 minutes on two cores, for some 100,000 sentence pairs. The model is the default one.
max_steps: 2700
save_steps: 1350
logging_steps: 100
