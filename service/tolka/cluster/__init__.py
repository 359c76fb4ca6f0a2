"""The Serve deployments and Ray's life cycle. The only package that imports Ray."""
