"""One call to an OpenAI-compatible endpoint. All but `tasks` runs in a child."""
