"""The review report of `--report`."""
