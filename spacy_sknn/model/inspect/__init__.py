"""Looking inside a model: explanations, audits and active learning."""
