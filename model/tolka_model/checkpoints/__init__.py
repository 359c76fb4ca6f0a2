"""Published checkpoints and their tokenisers. Only `weights` and `saving` import torch.

Start reading at `loader.py`.
"""
