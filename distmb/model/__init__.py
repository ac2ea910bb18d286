"""What a user gets back: networks, blankets and fitted models."""
