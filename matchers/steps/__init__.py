"""Steps that compose with any matcher."""
