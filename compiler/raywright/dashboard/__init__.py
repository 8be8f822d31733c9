"""Ray's Jobs and Serve API, reached through the Kubernetes API server."""
