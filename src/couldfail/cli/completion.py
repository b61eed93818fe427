"""`couldfail completion`."""

import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> int:
    """Print the script that completes commands and flags in a shell.

    \b
    In ~/.bashrc:                   eval "$(couldfail completion bash)"
    In ~/.zshrc, after compinit:    eval "$(couldfail completion zsh)"
    In ~/.config/fish/config.fish:  couldfail completion fish | source
    """
    completion = get_completion_class(shell)
    assert completion
    click.echo(completion(context.find_root().command, {}, "couldfail", "_COULDFAIL_COMPLETE").source())
    return 0
