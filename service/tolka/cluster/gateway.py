"""Serve keeps a pickled build across an upgrade, and builds of Tolka 0.1 name this module."""

from tolka.cluster.deployments.gateway import Gateway  # noqa: F401
