"""Fleets of real clients with real queues, run against a stack and then reconciled with its database."""
