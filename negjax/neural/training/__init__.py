"""Training: the step, the loop over epochs, and the run that saves and resumes them."""
