"""Serve keeps a pickled build across an upgrade, and builds of Tolka 0.1 name this module."""

from tolka.cluster.deployments.engines import Decoder, Encoder  # noqa: F401
