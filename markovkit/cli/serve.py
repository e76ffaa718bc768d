"""The `serve` command."""

from pathlib import Path
lazy import tempfile

import click

from markovkit.cli.options import download_option, load_registry, plugin_option
from markovkit.cli.output import print_lines
from markovkit.errors import InputError
from markovkit.scenario.loader import load_scenario, resolve_scenario_path
lazy from markovkit.report.live_server import LiveServer
lazy from markovkit.report.live_session import LiveSession


@click.command("serve")
@click.argument("scenario")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The TCP port. Default: any free port."
)
@click.option("--open", "open_browser", is_flag=True, help="Open the page in a browser.")
@download_option
@plugin_option
def serve_scenario(scenario: str, port: int, open_browser: bool, download: bool) -> None:
    """Serve a scenario as a live page with editable parameters."""
    registry = load_registry()
    session = LiveSession(
        resolve_scenario_path(scenario), lambda path: load_scenario(path, registry, download)
    )
    try:
        server = LiveServer(session, port)
    except OSError as error:
        raise InputError(
            f"cannot listen on port {port}: {error.strerror}", hint="choose another with --port"
        ) from None
    with server:
        print_lines([f"Serving {server.url} (Ctrl-C stops it)"])
        if open_browser:
            _launch_browser(server.url)
        server.serve_forever()


def _launch_browser(url: str) -> None:
    """Open `url` through a private redirect file, since other users can read command lines."""
    directory = click.get_current_context().with_resource(tempfile.TemporaryDirectory())
    redirect_path = Path(directory, "markovkit.html")
    redirect_path.write_text(f'<meta http-equiv="refresh" content="0; url={url}">')
    click.launch(redirect_path.as_uri())
