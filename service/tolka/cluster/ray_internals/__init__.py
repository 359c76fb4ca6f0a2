"""Every use of Ray's private API. test_ray_internals.py checks what these modules rely on."""
