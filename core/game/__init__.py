"""The game protocol: JSON-RPC calls, their rules and answers, sampling, and what devices report."""
