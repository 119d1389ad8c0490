"""`python -m fcuda_py` is the `fcuda` command."""

import sys

from fcuda_py.cli.main import main

sys.exit(main())
