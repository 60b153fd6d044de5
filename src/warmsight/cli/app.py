"""The `warmsight` command. Command files import the library inside their function, to start quickly."""

import io
import logging
import os
import re
import sys
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from warmsight import __version__
from warmsight.errors import WarmsightError
from warmsight.extras import HOW_TO_INSTALL, TRAINING_LIBRARIES

COMMANDS = [
    "demo",
    "detect",
    "watch",
    "serve",
    "evaluate",
    "saliency",
    "evaluate-saliency",
    "label",
    "train",
    "study",
    "dataset",
    "export",
]


def print_version(is_asked_for: bool) -> None:
    if is_asked_for:
        print(f"warmsight {__version__}")
        raise typer.Exit


def general_options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Find people in thermal images and video."""


class Commands(TyperGroup):
    def invoke(self, ctx: Any) -> Any:
        """A usage error repeats the argument at fault, which may be a camera's address with its password."""
        try:
            return super().invoke(ctx)
        except Exception as error:
            if hasattr(error, "message"):
                from warmsight.frames.sources import public_name

                error.message = re.sub(r"\w+://.*@\S*", lambda found: public_name(found[0]), error.message)
            raise


def build_app(names: list[str]) -> typer.Typer:
    """Each command's file has a function, or a `typer.Typer` of subcommands, called `command`."""
    app = typer.Typer(
        cls=Commands,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    app.callback()(general_options)
    for name in names:
        command = import_module(f"warmsight.cli.{name.replace('-', '_')}").command
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            app.command(name)(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command, with messages on standard error and no traceback for a user's mistake."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="surrogateescape")  # a file's name need not be UTF-8
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")  # bad files are named by our own messages
    log = logging.getLogger("warmsight")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        build_app([name for name in arguments[:1] if name in COMMANDS] or COMMANDS)(arguments, "warmsight")
    except (WarmsightError, OSError) as error:
        log.error("error: %s", error)
        sys.exit(getattr(error, "exit_status", 1))
    except ModuleNotFoundError as error:
        if error.name not in TRAINING_LIBRARIES:
            raise
        log.error("error: this needs %s; %s", error.name, HOW_TO_INSTALL)
        sys.exit(2)
