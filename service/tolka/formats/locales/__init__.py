"""The strings of user interfaces: gettext catalogues and JSON files."""
