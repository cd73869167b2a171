"""Tables, safe writes and the Hub."""
