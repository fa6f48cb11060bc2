"""Recipes: the JSON request that a scripted page draws its list from. Nothing here does I/O."""
