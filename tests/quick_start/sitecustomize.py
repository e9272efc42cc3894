"""On the path of the tests' short-lived processes, which start and stop faster with no GC."""

import atexit
import gc

import users_dot_env  # noqa: F401

gc.disable()
atexit.register(gc.freeze)
