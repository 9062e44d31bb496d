web: python -P -m app
worker: python -P -m workers.ingest
