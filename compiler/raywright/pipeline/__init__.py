"""From documents to checked manifests. It is handed its files and rules, and its results are frozen."""
