"""Tells people and monitors how runs ended, by webhook, ping and Apprise.

`send_http` and `send_apprise` run in a child. The rest runs in the supervisor or in a command.
"""
