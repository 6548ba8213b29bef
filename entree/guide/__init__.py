"""The public guide around the critique loop: branding, lists, maps and editorial content."""
