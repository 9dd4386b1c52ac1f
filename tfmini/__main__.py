"""`python -m tfmini` is the `tfmini` command."""

from tfmini.cli import main

raise SystemExit(main())
