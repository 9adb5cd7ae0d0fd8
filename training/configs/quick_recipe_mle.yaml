# The second paper's generator, with a latent, for some tens of thousands of recipes on two cores.
backbone: recipe
copy_gate: false
vocab_size: 3000
max_text_tokens: 4096
max_output_tokens: 200
batch_size: 64
max_steps: 1000
save_steps: 500
max_validation_rows: 200
validation_r: [0.5]
