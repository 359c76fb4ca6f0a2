"""HTTP that all routes share: reading and parsing a request, and writing a reply."""
