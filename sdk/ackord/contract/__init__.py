"""Codes, limits and privacy rules, shared by the clients and the server."""
