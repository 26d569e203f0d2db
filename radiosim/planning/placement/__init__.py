"""Deciding where the access points go."""
