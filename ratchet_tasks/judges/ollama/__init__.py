"""The Ollama judge: evidence is brought to a model that has no tools."""
