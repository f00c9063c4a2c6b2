"""How well the ten-seed run can keep an accelerator busy, measured with or without one."""
