"""How a gateway sends segments to encoders and decoders: pools, batches and retries."""
