# PCMORL with the paper's settings for COCO captioning, from a paper_coco_caption_mle model.
alpha: 1
beta: 1
reward_copies: true
temperature: 1
mle_weight: 0
group_size: 5

batch_size: 40
num_train_epochs: 35
optim: adamw
learning_rate: 1.0e-5
lr_scheduler_type: constant
warmup_steps: 0
weight_decay: 0
max_grad_norm: 0.5
save_steps: 3000
