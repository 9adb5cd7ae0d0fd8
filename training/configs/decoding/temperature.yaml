# For pcmorl evaluate --config: sampling at several temperatures.
strategy: top1
num_beams: 1
r: 0
do_sample: true
temperature: [0.25, 0.5, 0.75, 1]
