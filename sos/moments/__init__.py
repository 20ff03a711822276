"""Pseudo-expectations as users hold them: reading, conditioning, extraction of points, and their files."""
