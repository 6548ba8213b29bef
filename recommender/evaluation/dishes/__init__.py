"""Falk and Lindeskog's experiments on orders, and the served ranking on later orders."""
