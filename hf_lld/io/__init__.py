"""Read and write tables, write files safely, and talk to the Hub and to a language model's server."""
