"""Train PACVAE by maximum likelihood: accelerate launch training/mle.py --config training/configs/quick_mle.yaml ..."""

from hf_pcmorl.trainers.launch import train_mle

if __name__ == "__main__":
    train_mle()
