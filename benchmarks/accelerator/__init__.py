"""The ten-seed run on an accelerator: checks and timings on one, and counts without one."""
