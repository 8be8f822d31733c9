"""What Kubernetes checks on a Pod but not inside a custom resource, and on the built-in kinds beside Ray's."""
