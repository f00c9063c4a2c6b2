"""The version of negjax, which every model and result records."""

VERSION = "0.2.0.dev0"
