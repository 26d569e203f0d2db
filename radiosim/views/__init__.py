"""Plots and the HTML report. Figures are made without pyplot, so no window or backend is needed."""
