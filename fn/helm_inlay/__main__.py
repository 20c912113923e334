"""Run the command as `python -m helm_inlay`."""

from helm_inlay.cli.main import main

main()
