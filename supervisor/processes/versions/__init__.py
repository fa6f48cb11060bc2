"""Keeps an upgrade on disk from mixing two versions of the code in one running supervisor."""
