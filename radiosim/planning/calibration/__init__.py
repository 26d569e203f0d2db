"""Fitting a plan to a survey."""
