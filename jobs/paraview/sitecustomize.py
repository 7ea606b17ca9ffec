"""Lets ParaView 5.11.0, as in Debian 12, load Python plugins. Put this folder on PYTHONPATH.

Its loader imports inspect.getargspec, which Python 3.11 has removed, before it reads any plugin.
"""

import inspect

vars(inspect).setdefault("getargspec", inspect.getfullargspec)
