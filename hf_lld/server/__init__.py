"""`hf-lld review`: a server on the loopback address that saves each decision, and a process that refits beside it."""
