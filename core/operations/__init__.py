"""Looking after what is stored: retention, erasure, export and the feed."""
