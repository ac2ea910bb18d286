"""The command line: its commands, and how errors become exit codes."""

import os
import sys
import warnings
from importlib import import_module
from typing import Annotated, Any

import typer

import distmb
from distmb.background import INTERRUPTED, exit_interrupted
from distmb.front.cli.console import Terminal, say
from distmb.front.cli.options import expand
from distmb.text import printable

COMMANDS = (
    "learn",
    "blanket",
    "draw",
    "inspect",
    "sample",
    "compare",
    "predict",
    "query",
    "effect",
    "explain",
    "check",
    "crossval",
    "demo",
)

# Typer does not export it, and it comes from Click or from Typer's own copy, by version.
UsageError: Any = typer.BadParameter.__base__

# Plain help and errors: Rich would take brackets in a user's words for markup.
app = typer.Typer(
    help=distmb.__doc__,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for name in COMMANDS:
    app.command(name)(expand(getattr(import_module(f"{__name__}.{name}"), name)))


def _show_version(asked: bool) -> None:
    if asked:
        print("distmb", distmb.__version__)
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _options(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    if context.invoked_subcommand is None:
        print(context.get_help())


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    say(f"warning: {printable(message)}")


def run(arguments: list[str] | None = None) -> int:
    """Run a command and return its exit code."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            code = app(arguments, prog_name="distmb", standalone_mode=False)
        sys.stdout.flush()
        return code or 0
    except BrokenPipeError:  # Past Typer, which ends as quietly when the reader has gone.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the flush at exit.
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except UsageError as error:
        say(f"error: {error.format_message()} (see --help)")
        return 2
    except (ValueError, OSError) as error:
        say(f"error: {error}")
        return 2
    except (RuntimeError, MemoryError) as error:
        say(f"error: {str(error) or 'out of memory'}")
        return 1


def main() -> None:
    """The `distmb` program. Results are UTF-8 whatever the locale, as saved files are."""
    if sys.stdout.isatty():
        sys.stdout = Terminal(sys.stdout.buffer, "utf-8", line_buffering=True)
    else:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    code = run()
    if code == INTERRUPTED:
        exit_interrupted()  # The run has tidied up. Do not wait for a task or a compile to end.
    sys.exit(code)
