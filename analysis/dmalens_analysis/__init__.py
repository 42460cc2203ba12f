"""Rules, fixes and passes. `analyze.analyze` is the one entry point for editor and command line."""
