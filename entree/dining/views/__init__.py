"""The views of the diners' site, one module for each group of pages."""
