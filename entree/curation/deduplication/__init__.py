"""Proposals to merge, group or respell tags and menu categories."""
