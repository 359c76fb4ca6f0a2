"""How segments reach decoders and encoders: connections, pools, batches and retries.

    gateway ── jobs ──▶ decoder ── jobs ──▶ encoder
            ◀─ tokens ─         ◀─ states ─

A gateway is a client of the decoders, and a decoder of the encoders, with the same code.
"""
