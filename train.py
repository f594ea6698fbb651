from d2faster.training.command import train
train()
