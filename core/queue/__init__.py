"""Dramatiq on Redis Streams: a message for each event, with the transport and the commit shared."""
