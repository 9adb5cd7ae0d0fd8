def write_training_card(*a):
    pass
