"""The Flask front end: it parses, delegates and responds."""
