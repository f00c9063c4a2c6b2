"""The errors that bad input raises. A command shows one as a single line."""


class NegjaxError(Exception):
    """Something that the user can put right: the message says where, what, and what to do."""


class FormatError(NegjaxError):
    """A file is not what its format requires."""


class SettingsError(NegjaxError):
    """A setting is out of range, or contradicts another."""


class BusyError(NegjaxError):
    """Another process is using a folder."""
