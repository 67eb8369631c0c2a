"""The weather: finding the place, asking a provider, and putting its report into words."""
