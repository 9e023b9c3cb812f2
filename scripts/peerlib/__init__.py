"""The parts of peers.py. Only export and worker import the peers; the rest needs just the standard library."""
