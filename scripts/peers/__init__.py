"""The parts of peers.py, which compare starts. Only the modules that run in the peers' Python import the peers."""
