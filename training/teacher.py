"""Train a teacher: accelerate launch training/teacher.py --config training/configs/quick_teacher.yaml ..."""

from hf_pcmorl.trainers.launch import train_teacher

if __name__ == "__main__":
    train_teacher()
