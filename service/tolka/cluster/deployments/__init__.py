"""What runs inside replicas: the Gateway, Encoder and Decoder deployments."""
