"""What layers and expressions may read, and the rules for Secrets."""
