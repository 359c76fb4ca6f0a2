"""The string files of iOS and macOS."""
