# RL for two cores, from a quick_recipe_mle model. Name the teacher with --rewards teacher:FOLDER.
rewards: [rouge_l]
group_size: 2
batch_size: 32
max_steps: 240
learning_rate: 4.0e-4
save_steps: 120
logging_steps: 20
max_validation_rows: 200
validation_r: [0.0]
