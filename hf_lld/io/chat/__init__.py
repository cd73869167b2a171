"""Asking a language model through an OpenAI-compatible server."""
