from pycde.circt.ir import *  # noqa: F403
