"""Learning from unlabelled text: word vectors, self-training and distillation."""
