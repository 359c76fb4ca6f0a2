"""Tensors and tokens: the Transformer, its checkpoints, its kernels and its engine."""
