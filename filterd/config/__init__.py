"""Settings: what they are (schema), how values are read (values), and where they come from (load)."""

from filterd.config.load import load
from filterd.config.schema import FORGET, Config
from filterd.config.values import Endpoint, Relay, TcpEndpoint, UnixEndpoint

__all__ = ["FORGET", "Config", "Endpoint", "Relay", "TcpEndpoint", "UnixEndpoint", "load"]
