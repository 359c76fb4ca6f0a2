"""Text in, text out, over an engine that is local or remote."""
