"""Drawing, plots and HTML."""
