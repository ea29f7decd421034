"""Measurements. docs/measurements.md gives the methods and the current figures."""
