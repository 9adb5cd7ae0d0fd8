# Baseline: self-critical RL on CIDEr alone, from any baseline. Put it after a config of steps, or use it alone.
reward: cider
beta: 0
