"""One call to an OpenAI-compatible endpoint. All but `messages` and `tasks` runs in a child."""
