"""``python -m robustci``."""

from robustci.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
