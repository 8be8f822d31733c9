"""Reading a Ray or Kubernetes object: the only code that knows where one keeps its parts."""
