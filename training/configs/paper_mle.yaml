# PACVAE on LSTM-XLAN with the paper's settings for paraphrasing, on Quora and on COCO alike. It needs a GPU.
task: paraphrase
vocabulary: word
min_word_count: 5
vocab_size: 1000000  # no cap: the count alone decides
hidden_size: 1024
num_attention_heads: 8
num_encoder_layers: 4
input_feeding: true
copy_gate: false
tie_word_embeddings: false
dropout: 0.5
encoder_dropout: 0.3
attention_dropout: 0.1

latent: pacvae
latent_size: 512
posterior_size: 1024
sigma_slope: 2
free_nats: 0
latent_dropout: 0
kl_weight: 1
kl_start_step: 6000
spread_latents: false
faithful_scale: 1
diverse_scale: 1
condition_on_preference: false
num_beams: 3

both_directions: false
batch_size: 40
num_train_epochs: 70
optim: adamw
learning_rate: 5.0e-4
lr_scheduler_type: inverse_sqrt
warmup_steps: 10000
weight_decay: 0
max_grad_norm: 0.5
save_steps: 3000
