"""The methods that the served ranking is compared with."""
