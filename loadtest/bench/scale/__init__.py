"""What the service's processes can carry, measured with a model that computes nothing."""
