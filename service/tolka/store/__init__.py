"""What gateways share, in Redis or in its embedded stand-in."""
