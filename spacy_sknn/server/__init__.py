"""What the annotation page and the service share: the HTTP server, and the care of a live component."""
