"""Model folders: their manifests, and finding, loading and copying them. It imports no JAX."""
