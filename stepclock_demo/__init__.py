"""`stepclock demo`: the real product against a local site and a stand-in model endpoint."""
