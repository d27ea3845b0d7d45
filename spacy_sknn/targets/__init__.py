"""The targets: each turns one kind of annotation into label sequences, and writes predictions back."""
