"""The section that times each command and public function, beside peers and another checkout."""
