"""Calls that join several packages, one for each command that needs more than one."""
