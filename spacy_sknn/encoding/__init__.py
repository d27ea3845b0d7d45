"""From a Doc to token vectors: the feature sources and the learned metric."""
