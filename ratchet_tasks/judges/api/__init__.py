"""The judge of `ollama`, `openai` and `anthropic`: evidence is brought to a model that has no tools."""
