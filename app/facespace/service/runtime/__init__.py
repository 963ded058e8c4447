"""What every use case needs: settings, the database, the networks, caches, logs and metrics."""
