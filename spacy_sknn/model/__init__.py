"""What a component has learned, and how it learns: fit, learn, forget, explain and audit."""
