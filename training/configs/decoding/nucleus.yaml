# For pcmorl evaluate --config: nucleus sampling.
strategy: top1
num_beams: 1
r: 0
do_sample: true
top_p: [0.3, 0.5, 0.7, 0.9]
