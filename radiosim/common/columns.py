"""The columns of a trace that are not access points, so no access point may be named like one."""

# The header of every trace that we write starts with these.
ALWAYS_WRITTEN = ("time_s", "device", "sequence", "x", "y", "floor", "label")
LEADING = (*ALWAYS_WRITTEN, "building", "point", "step_m", "heading_deg")
