"""Language codes, detection, and the route from a pair to its models."""
