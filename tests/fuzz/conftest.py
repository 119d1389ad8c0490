"""The fuzzer is also a script, so its modules import one another by their plain names."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
