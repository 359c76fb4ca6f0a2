"""The routes of the native API. Other protocols are in `dialects/`."""
