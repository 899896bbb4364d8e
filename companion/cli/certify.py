"""`companion certify`: from a file to a verdict."""

import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import cloup
from cloup import option, option_group
from tqdm import tqdm

from companion import Certificate, Log, read_logs, safety
from companion.cli import as_json, status
from companion.safety import page
from companion.safety.question import Options

_PLOT_FORMATS = (".png", ".svg", ".pdf")
_READING_SHARE = 0.7  # of the progress bar
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}"


class _OneValueEach(cloup.Command):
    """Click would keep the last value of an option that is given twice, and drop the first."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for each in given:
            if given.count(each) > 1 and not (each.multiple or getattr(each, "is_flag", False)):
                raise click.UsageError(f"{each.opts[0]} is given twice, and takes one value", ctx)
        return super().parse_args(ctx, args)


def _column(*names: str, **more: Any) -> Callable[[Callable[..., int]], Callable[..., int]]:
    return option(*names, metavar="COL", **more)


@cloup.command(cls=_OneValueEach)
@click.argument("log", type=click.Path(exists=True, allow_dash=True))
@option_group(
    "What you know in advance",
    option(
        "--min-return",
        type=float,
        required=True,
        help="The lowest return that is possible. Not the lowest in the log.",
    ),
    option(
        "--max-return",
        type=float,
        help="The highest. With it, the policy is tested against the logging policy, unless you "
        "name another rival.",
    ),
    option(
        "--max-step-ratio",
        type=float,
        metavar="M",
        help="A ceiling on target ÷ behaviour for any action, taken or not. With it, fewer "
        "episodes will often do. --arm works it out.",
    ),
)
@option_group(
    "The question",
    option(
        "--target",
        "targets",
        metavar="COL|NUMBER|ARM",
        multiple=True,
        help="The target policy's probability of the action taken. Repeat it to test several "
        "policies, which share delta.  [default: target_prob]",
    ),
    option(
        "--against",
        metavar="COL|NUMBER|ARM",
        help="Test against this policy, given as --target is.",
    ),
    option("--baseline", type=float, help="Test against this value: known, and not measured."),
    option("--margin", default=0.0, help="Pass a policy that is worse by less than this."),
    option("--lower-is-better", is_flag=True, help="The rewards are costs."),
    option("--delta", default=0.05, help="The chance that a bound may be wrong."),
    option("--gamma", default=1.0, help="The discount."),
    option("--horizon", type=int, metavar="T", help="Ask only about the first T steps."),
    option(
        "--bound",
        type=click.Choice(["betting", "gaffke"], case_sensitive=False),
        default="betting",
        help="Betting lets you look again as data arrives. Gaffke's needs a third to two "
        "thirds of the data, but allows one look, at a logging policy that did not change. Choose "
        "in advance.",
    ),
)
@option_group(
    "The columns",
    _column("--episode", help="Episode ids.  [default: episode]"),
    _column("--step", help="Step numbers.  [default: step]"),
    _column("--reward", help="Rewards.  [default: reward]"),
    _column(
        "--arm",
        help="A trial's arms, with a row for each person. --target and --against then name arms. "
        "An empty reward is a missing outcome.",
    ),
    _column(
        "--prediction",
        help="A guess at each return, made before the first action, such as last month's, and not "
        "fitted to this log. A good one saves data. It needs --arm or --max-step-ratio.",
    ),
    option(
        "--behaviour",
        "--behavior",
        "behaviour",
        metavar="COL|NUMBER",
        help="The logging policy's probability of the action taken. With --arm, the design: one "
        "chance for every arm, such as 1/3, or one for each, as in old=0.9,new=0.1.  [default: "
        "behaviour_prob]",
    ),
    _column("--terminated", help="True where an episode finished. Usual names are recognised."),
    _column("--truncated", help="True where an episode was cut off. Likewise."),
    _column(
        "--unit",
        help="Ids of groups whose episodes belong together, such as a user's or a school's. "
        "Each group counts once.",
    ),
    _column("--count", help="How many episodes each one stands for, in a table of tallies."),
    _column("--ignore", multiple=True, help="Do not read this column."),
)
@option_group(
    "The file",
    option("--one-step", is_flag=True, help="Each row is a whole episode."),
    option("--in-order", is_flag=True, help="The rows are in step order, with no step numbers."),
    option(
        "--repeated-reward",
        type=click.Choice(["once", "each"]),
        help="How often a reward was earned, if it fills an episode's rows or has a --count.",
    ),
    option("--exact", is_flag=True, help="The probabilities were not rounded."),
    option("--log-probs", is_flag=True, help="The policies' columns hold natural logarithms."),
    option("--densities", is_flag=True, help="They hold densities of continuous actions."),
    option("--format", help="csv, jsonl, parquet, csv.gz and so on, if the name does not say."),
)
@option_group(
    "The output",
    option("--json", "wants_json", is_flag=True, help="Print JSON instead of prose."),
    option(
        "--plot",
        type=click.Path(dir_okay=False, writable=True, path_type=Path),
        help="Draw one target's ratios, and its bounds against n, to a .png, .svg or .pdf file.",
    ),
)
def certify(
    log: str,
    targets: tuple[str, ...],
    against: str | None,
    wants_json: bool,
    plot: Path | None,
    **options: Any,
) -> int:
    """Bound a policy's value from another policy's LOG, a table with a row for each step.

    LOG is a CSV, JSON or Parquet file, a folder of Parquet parts, or - for standard input.
    In JSON and Parquet, a row may hold a whole episode, as lists.

    \b
    With the columns episode, step, reward, behaviour_prob and target_prob:
      companion certify log.csv --min-return 0 --max-return 9

    \b
    A trial of three equally likely arms, with a row for each person:
      companion certify mail.csv --arm group --target offer --against plain \\
        --behaviour 1/3 --reward visit --min-return 0 --max-return 1

    The exit status is 0; or 1 if the test is not passed or the log is in doubt, 2 for bad input,
    and 3 for anything else.
    """
    asked = {name: options.pop(name) for name in Options.__annotations__}
    _require_sense(safety.Question.posed(**asked), targets, against)  # reading may take minutes
    if plot:
        _require_plottable(plot, log, targets)
    # The bar appears only on a terminal, and only once the work has taken a second.
    with tqdm(
        desc="Reading", total=1.0, disable=None, delay=1, leave=False, bar_format=_BAR
    ) as bar:
        options["progress"] = lambda share: bar.update(_READING_SHARE * share - bar.n)
        logs = read_logs(log, [*(targets or [None]), *[against] * (against is not None)], **options)
        rival = None if against is None else logs.pop()
        bar.set_description_str("Computing", refresh=bar.format_dict["elapsed"] > 1)
        named = dict(zip(targets or ["target"], logs, strict=True))
        found = safety.compare(named, against=rival, **asked)
        report = _report(found, named, wants_json=wants_json)
    try:
        click.echo(report)
    except OSError:  # a closed pipe, for which Click would exit with 1: "not passed"
        return status.FAULT
    if plot:
        from companion.plots import evidence  # Matplotlib is slow to load

        evidence(logs[0], *found.values(), against=rival).save(plot)
    in_doubt = all(each.doubt for each in found.values())
    return status.NOT_PASSED if found.passed is False or in_doubt else status.OK


def _report(found: safety.Comparison, logs: dict[str, Log], *, wants_json: bool) -> str:
    if wants_json:
        each = {
            name: as_json.of_one(one, _value(one, logs[name]), logs[name])
            for name, one in found.items()
        }
        whole = as_json.of_several(found, each) if len(each) > 1 else each.popitem()[1]
        return json.dumps(whole, indent=2, allow_nan=False)
    if len(found) > 1:
        return repr(found)
    (one,), (log,) = found.values(), logs.values()
    if one.quantity == "value" or one.doubt:
        return repr(one)
    value = _value(one, log)
    return page.as_text(page.of_one(one, f"{value.claim} {value.doubt}".strip()))


def _value(found: Certificate, log: Log) -> Certificate:
    """The target's own value, which stands beside its gain."""
    if found.quantity == "value":
        return found
    return safety.answer(replace(found.question, quantity="value", margin=0), log)


def _require_sense(
    question: safety.Question, targets: tuple[str, ...], against: str | None
) -> None:
    if against is not None and question.baseline is not None:
        raise click.UsageError("--against takes the place of --baseline: pass one of them")
    if against is not None and question.quantity == "value":
        raise click.UsageError("--against needs --max-return")
    if len(set(targets)) < len(targets):
        raise click.UsageError("the same --target is given twice")


def _require_plottable(plot: Path, log: str, targets: tuple[str, ...]) -> None:
    if len(targets) > 1:
        raise click.UsageError("--plot draws one --target")
    if plot.suffix.lower() not in _PLOT_FORMATS:
        raise click.UsageError(f"--plot must end in {', '.join(_PLOT_FORMATS)}: {plot.name!r}")
    if not plot.parent.is_dir():
        raise click.UsageError(f"--plot: there is no folder {str(plot.parent)!r}")
    if log != "-" and plot.exists() and plot.samefile(log):
        raise click.UsageError("--plot would overwrite the log")
