"""The catalogues, downloads, the self-test, and which model serves a pair."""
