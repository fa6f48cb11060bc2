"""The one HTTP client, for pages, job boards, model calls and webhooks.

`client`, `connections`, `proxies` and `tls` import requests and run in children. `addresses`,
`errors` and `retries` are light enough for the supervisor.
"""
