"""What only a GPU needs: its memory budget, and decoder steps as CUDA graphs."""
