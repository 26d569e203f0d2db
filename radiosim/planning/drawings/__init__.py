"""From a CAD drawing or a table of segments to a floorplan."""
