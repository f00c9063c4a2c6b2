"""The official *SEM 2012 scores, the instance-based scores, and arc F1."""
