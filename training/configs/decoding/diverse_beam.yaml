# For pcmorl evaluate --config: diverse beam search, each text a group of one beam.
strategy: top1
num_beams: 1
r: 0
diversity_penalty: [0.25, 0.5, 1, 2]
