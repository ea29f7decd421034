"""Porting, packing and releasing."""
