web: python -P -m app
worker: python -P -m workers.ingest
jobs: python -P -m workers.jobs
clock: python -P -m workers.clock
bridge: python -P -m workers.bridge
