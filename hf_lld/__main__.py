"""Run the command line, as `python -m hf_lld`."""

from hf_lld.cli.main import main

raise SystemExit(main())
