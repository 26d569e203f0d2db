"""What several of the bundled plugins share."""
