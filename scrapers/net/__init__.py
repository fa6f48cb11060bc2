"""HTTP for children: where a request may go, how it is made, and what a site allows."""
