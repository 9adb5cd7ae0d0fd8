# Baseline: self-critical RL on CIDEr alone, from any baseline. Put it after a config of steps, or use it alone.
fidelity: cider
beta: 0
