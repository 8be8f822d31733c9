"""The Kubernetes API server: one client, one family of errors, one way to wait."""
