"""Clients for Ackord that record offline and delete only what the server has committed."""
