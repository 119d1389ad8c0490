"""Where the headers are with which g++ builds a design when Vitis is absent."""

from pathlib import Path

INCLUDE_DIR = Path(__file__).resolve().parent / "include"
