"""Semidefinite programs, exact and in floating point, and the exact linear algebra that they need."""
