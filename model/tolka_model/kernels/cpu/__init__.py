"""int8 kernels in C, whose answer for a row depends on that row alone."""
