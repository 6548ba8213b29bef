"""Model versions: retraining, promotion and rollback."""
