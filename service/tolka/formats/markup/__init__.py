"""HTML, XML and Markdown."""
