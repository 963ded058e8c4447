"""What every use case needs: settings, the database, the networks, memory and caches."""
