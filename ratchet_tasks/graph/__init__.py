"""The doit task graph and its two doors. The only importer of doit."""
