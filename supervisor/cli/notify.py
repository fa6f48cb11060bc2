"""`stepclock notify`: commands for the notification channels."""

import click

from supervisor.cli.common import json_option, pass_config
from supervisor.cli.output import print_json
from supervisor.config.file import Config
from supervisor.errors import StepclockError
from supervisor.runs.kinds import load_jobs
from supervisor.service.notifications.channels import message_channels, ping_channel
from supervisor.service.notifications.checks import send_test
from supervisor.text import printable


@click.group("notify")
def notify_command() -> None:
    """Try the notification channels."""


@notify_command.command("test")
@json_option
@pass_config
def test_command(config: Config, as_json: bool) -> int:
    """Send a test message to every channel. Exits 1 unless all were delivered.

    No dead-man ping is sent, as its monitor would take it for a successful run.
    """
    channels = message_channels(config.notify, load_jobs(config))
    if not channels:
        raise StepclockError("there is no channel to test; set notify.apprise or notify.webhook")
    results = []
    for channel in channels:
        reason = send_test(channel, config.notify.timeout)
        results.append({"channel": channel.name, "delivered": reason is None, "reason": reason})
        if not as_json:
            outcome = f"NOT delivered: {reason}" if reason else "delivered"
            click.echo(printable(f"{channel.name}: {outcome}"))
    if as_json:
        print_json(results)
    elif ping := ping_channel(config.notify):
        click.echo(f"{ping.name}: not tested, as its monitor would take it for a successful run")
    return 0 if all(result["delivered"] for result in results) else 1
