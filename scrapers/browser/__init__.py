"""In a child: Chromium, the proxy that it must go through, and the reading of a live page."""
