import math
import signal
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor

import click

from tests.soak.havoc import BY_NAME
from tests.soak.soak import Plan, soak


@click.command()
@click.option("--seed", default=1, help="The first seed.")
@click.option("--seeds", default=2, help="Seeds that run side by side, each in its own world.")
@click.option("--faults", default=10_000, help="Of all seeds together.")
@click.option("--work", default=2.0, help="Items that must end ok for each fault.")
@click.option("--pause", default=0.35, help="The mean seconds between two faults in one world.")
@click.option("--first", multiple=True, type=click.Choice(BY_NAME), help="Strike this first.")
@click.option("--minutes", default=60, help="Give up after this long.")
def main(seed, seeds, faults, work, pause, first, minutes):
    """Run the soak. Exits 1 if any guarantee was broken."""
    share = math.ceil(faults / seeds)
    plans = [Plan(seed + n, share, work, pause, minutes * 60, first) for n in range(seeds)]
    with ProcessPoolExecutor(seeds) as pool:
        futures = {plan.seed: pool.submit(_soak, plan) for plan in plans}
    results = []
    for number, future in futures.items():
        if error := future.exception():
            click.echo(f"\nseed {number}: BROKE OFF\n{error.__cause__ or error}")
        else:
            results.append(future.result())
            _say_verdict(number, future.result())
    _say_sums([result.figures for result in results])
    passed = sum(result.evidence is None for result in results)
    click.echo(f"\n{passed} of {seeds} seeds passed every check")
    sys.exit(passed < seeds)


def _soak(plan):
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its world is taken down
    return soak(plan, lambda text: click.echo(f"seed {plan.seed}: {text}"))


def _say_verdict(seed, result):
    figures, violations, evidence = result
    verdict = f"FAILED; see {evidence}" if evidence else f"passed all {len(violations)} checks"
    faults = sum(figures["faults"].values())
    click.echo(f"\nseed {seed}, {faults} faults in {figures['seconds']} s: {verdict}")
    for name in ("most at once", "MiB", "descriptors"):
        click.echo(f"  {name}: {figures[name]}")
    for name, found in violations.items():
        if found:
            click.echo(f"  {name}: {len(found)}, such as")
            click.echo("".join(f"    {str(one)[:300]}\n" for one in found[:3]), nl=False)


def _say_sums(all_figures):
    faults, counts, jobs = Counter(), Counter(), defaultdict(Counter)
    for figures in all_figures:
        faults.update(figures["faults"])
        counts.update(figures["counts"])
        for job, its in figures["jobs"].items():
            jobs[job].update(its)
    jobs["all"] = sum(jobs.values(), Counter())
    click.echo()
    for name, count in {**faults, "all faults": faults.total(), **counts}.items():
        click.echo(f"{count:8,}  {name}")
    columns = ("runs", "successes", "tasks", "ok")
    click.echo("\n" + " " * 12 + "".join(f"{column:>10}" for column in columns))
    for job, its in jobs.items():
        click.echo(f"{job:12}" + "".join(f"{its[column]:10,}" for column in columns))


if __name__ == "__main__":
    main()
