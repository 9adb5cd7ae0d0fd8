# A relative-order teacher, in a few minutes on two cores, for some tens of thousands of texts.
max_steps: 1500
save_steps: 500
logging_steps: 250
