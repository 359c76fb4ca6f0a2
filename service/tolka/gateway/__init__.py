"""The HTTP API: routes, schemas, access and limits."""
