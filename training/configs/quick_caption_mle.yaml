# PACVAE on X-LAN over frozen DINOv2 features, for some thousands of pictures on two cores.
vision_model: facebook/dinov2-small
vocab_size: 3000
dropout: 0.2
sigma_slope: 1
max_steps: 1200
save_steps: 600
logging_steps: 100
