"""The subprocess that stands in for a process that cannot run JAX."""

import os
import pickle
from unittest import mock

import pytest

import negjax
from negjax.neural.forked import SubprocessProxy


def test_an_interrupted_call_never_leaves_its_reply_for_the_next():
    proxy = SubprocessProxy(dict, {"first": 1, "second": 2})
    assert proxy.call("get", "second") == 2
    with (
        mock.patch.object(pickle, "load", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        proxy.call("get", "first")
    assert not proxy.is_usable
    with pytest.raises(negjax.NegjaxError, match="has ended"):
        proxy.call("get", "second")


def test_ctrl_c_in_the_terminal_does_not_reach_it():
    process_group = SubprocessProxy(os.getpgrp).call("__int__")
    assert process_group != os.getpgrp()
