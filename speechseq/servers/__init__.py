"""HTTP, WebSocket, Wyoming and the browser page. Needs the `serve` extra."""
