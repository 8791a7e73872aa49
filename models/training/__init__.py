"""Nets, data, training and export: the only place that imports torch."""
