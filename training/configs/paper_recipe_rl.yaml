# RL from a paper_recipe_mle model. Name the rewards, as in --rewards teacher:FOLDER --reward_weights 1.
reward_copies: true
temperature: 1
mle_weight: 0.0309  # (1 - γ) / γ, for the paper's γ of 0.97
group_size: 1

batch_size: 32
num_train_epochs: 10
optim: adamw
learning_rate: 3.0e-5
lr_scheduler_type: constant
save_steps: 3000
validation_r: [0.0]
