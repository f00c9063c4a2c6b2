"""SHERLOCK (Lapponi et al. 2017): given the cues, two CRFs label scopes and events. No JAX."""
