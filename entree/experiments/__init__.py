"""Live experiments: assignment to variants, their report, and the export for researchers."""
