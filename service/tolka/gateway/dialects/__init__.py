"""Other services' protocols. Each turns its requests into calls on the one `TranslationHandler`."""
