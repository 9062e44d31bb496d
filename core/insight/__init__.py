"""What operators ask: the queries behind the console, the metrics and `ackord status`."""
