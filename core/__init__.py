"""Rules, storage and transport, with no knowledge of Flask or of the command line."""
