"""The drone protocol: assets and their certificates, flights, the ingest ledger and its acks."""
