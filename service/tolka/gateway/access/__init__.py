"""Who may send what: API keys, size limits, admission and rate limits."""
