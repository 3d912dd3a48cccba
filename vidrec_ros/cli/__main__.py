import sys

from vidrec_ros.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
