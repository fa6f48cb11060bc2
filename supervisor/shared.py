"""Parts that `scrapers` and `curation` share with the supervisor.

This module is private to the stepclock distribution: its names may change in any release. Each is
imported at first use, so that a child loads only what it needs.
"""

import importlib
from typing import TYPE_CHECKING

_HOMES = {
    "blame": "browser_start_fault connection_fault is_shortage proxy_fault",
    "browser.launch": "Chromium running_chromium",
    "browser.settings": (
        "BARE_PAGE_NEED BROWSER_NEED BrowserSettings check_for_workers diagnose_browser"
    ),
    "cli.output": "print_json_list",
    "config.file": "jobs_of_kind",
    "cli.common": "json_option",
    "config.settings": "Count",
    "store.columns": "ID_TYPE",
    "batching": "batched",
    "loopback": "is_loopback",
    "clocks.durations": "parse_duration",
    "files.decoding": "check_encoding open_text",
    "files.header": "fold_header",
    "files.query": "Query check_source_keys database_passwords query_from_keys run_query",
    "files.reading": "open_table read_all_columns",
    "files.spool": "SpoolAddress new_spool",
    "files.workbook": "is_workbook",
    "files.writing": "csv_cell",
    "outcomes": "describe_counts",
    "store.connect": "connect_unmigrated read_pages",
    "store.queries.job_state": "has_live_run",
    "processes.protocol.task": "PortableTask",
    "config.sections": "NewsSettings PortableSettings",
    "runs.news": "Digest DigestLine",
    "service.notifications.channels": "news_channels",
    "runs.item": "on_each_start",
    "processes.child.worker_folders": "worker_state_dir",
    "runs.capacity": "following_capacity",
    "weight": "Weight",
    "runs.run": "prepare_workers send_digest report_work_done",
    "success": "WorkDone",
    "processes.executor.runner": "TaskRunner",
    "text": "shorten",
    "http.addresses": "host_of origin_of with_ascii_host",
    "http.client": "HttpClient HttpRequest HttpResponse",
    "http.errors": (
        "BodyTooLarge ConnectionFailed HttpError InvalidUrl PrivateAddress "
        "RequestTimeout TooManyRedirects TunnelRefused"
    ),
    "http.proxies": "PROXY_LOGIN_REQUIRED proxy_login_refused",
    "http.retries": "TRANSIENT_STATUSES backoff retry_after",
    "passwords": "proxy_passwords without_logins",
    "http.tls": "preload_tls",
    "http.warmup": "warm_up_http",
    "web.download": "download",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}

if TYPE_CHECKING:
    from supervisor.batching import batched as batched
    from supervisor.blame import browser_start_fault as browser_start_fault
    from supervisor.blame import connection_fault as connection_fault
    from supervisor.blame import is_shortage as is_shortage
    from supervisor.blame import proxy_fault as proxy_fault
    from supervisor.browser.launch import Chromium as Chromium
    from supervisor.browser.launch import running_chromium as running_chromium
    from supervisor.browser.settings import BARE_PAGE_NEED as BARE_PAGE_NEED
    from supervisor.browser.settings import BROWSER_NEED as BROWSER_NEED
    from supervisor.browser.settings import BrowserSettings as BrowserSettings
    from supervisor.browser.settings import check_for_workers as check_for_workers
    from supervisor.browser.settings import diagnose_browser as diagnose_browser
    from supervisor.cli.common import json_option as json_option
    from supervisor.cli.output import print_json_list as print_json_list
    from supervisor.clocks.durations import parse_duration as parse_duration
    from supervisor.config.file import jobs_of_kind as jobs_of_kind
    from supervisor.config.sections import NewsSettings as NewsSettings
    from supervisor.config.sections import PortableSettings as PortableSettings
    from supervisor.config.settings import Count as Count
    from supervisor.files.decoding import check_encoding as check_encoding
    from supervisor.files.decoding import open_text as open_text
    from supervisor.files.header import fold_header as fold_header
    from supervisor.files.query import Query as Query
    from supervisor.files.query import check_source_keys as check_source_keys
    from supervisor.files.query import database_passwords as database_passwords
    from supervisor.files.query import query_from_keys as query_from_keys
    from supervisor.files.query import run_query as run_query
    from supervisor.files.reading import open_table as open_table
    from supervisor.files.reading import read_all_columns as read_all_columns
    from supervisor.files.spool import SpoolAddress as SpoolAddress
    from supervisor.files.spool import new_spool as new_spool
    from supervisor.files.workbook import is_workbook as is_workbook
    from supervisor.files.writing import csv_cell as csv_cell
    from supervisor.http.addresses import host_of as host_of
    from supervisor.http.addresses import origin_of as origin_of
    from supervisor.http.addresses import with_ascii_host as with_ascii_host
    from supervisor.http.client import HttpClient as HttpClient
    from supervisor.http.client import HttpRequest as HttpRequest
    from supervisor.http.client import HttpResponse as HttpResponse
    from supervisor.http.errors import BodyTooLarge as BodyTooLarge
    from supervisor.http.errors import ConnectionFailed as ConnectionFailed
    from supervisor.http.errors import HttpError as HttpError
    from supervisor.http.errors import InvalidUrl as InvalidUrl
    from supervisor.http.errors import PrivateAddress as PrivateAddress
    from supervisor.http.errors import RequestTimeout as RequestTimeout
    from supervisor.http.errors import TooManyRedirects as TooManyRedirects
    from supervisor.http.errors import TunnelRefused as TunnelRefused
    from supervisor.http.proxies import PROXY_LOGIN_REQUIRED as PROXY_LOGIN_REQUIRED
    from supervisor.http.proxies import proxy_login_refused as proxy_login_refused
    from supervisor.http.retries import TRANSIENT_STATUSES as TRANSIENT_STATUSES
    from supervisor.http.retries import backoff as backoff
    from supervisor.http.retries import retry_after as retry_after
    from supervisor.http.tls import preload_tls as preload_tls
    from supervisor.http.warmup import warm_up_http as warm_up_http
    from supervisor.loopback import is_loopback as is_loopback
    from supervisor.outcomes import describe_counts as describe_counts
    from supervisor.passwords import proxy_passwords as proxy_passwords
    from supervisor.passwords import without_logins as without_logins
    from supervisor.processes.child.worker_folders import worker_state_dir as worker_state_dir
    from supervisor.processes.executor.runner import TaskRunner as TaskRunner
    from supervisor.processes.protocol.task import PortableTask as PortableTask
    from supervisor.runs.capacity import following_capacity as following_capacity
    from supervisor.runs.item import on_each_start as on_each_start
    from supervisor.runs.news import Digest as Digest
    from supervisor.runs.news import DigestLine as DigestLine
    from supervisor.runs.run import prepare_workers as prepare_workers
    from supervisor.runs.run import report_work_done as report_work_done
    from supervisor.runs.run import send_digest as send_digest
    from supervisor.service.notifications.channels import news_channels as news_channels
    from supervisor.store.columns import ID_TYPE as ID_TYPE
    from supervisor.store.connect import connect_unmigrated as connect_unmigrated
    from supervisor.store.connect import read_pages as read_pages
    from supervisor.store.queries.job_state import has_live_run as has_live_run
    from supervisor.success import WorkDone as WorkDone
    from supervisor.text import shorten as shorten
    from supervisor.web.download import download as download
    from supervisor.weight import Weight as Weight
else:

    def __getattr__(name):
        if name not in _HOME_OF:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(f"supervisor.{_HOME_OF[name]}"), name)
