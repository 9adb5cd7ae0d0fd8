"""Tune an MLE model into PCMORL: accelerate launch training/rl.py --config training/configs/quick_rl.yaml ..."""

from hf_pcmorl.trainers.launch import train_rl

if __name__ == "__main__":
    train_rl()
