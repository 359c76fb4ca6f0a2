"""How many replicas to run, and whether they fit. Pure functions on Serve configs."""
