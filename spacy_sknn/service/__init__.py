"""The HTTP service of `sknn serve`, which is also an ML backend for Label Studio."""
