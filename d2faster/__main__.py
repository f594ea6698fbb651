import sys

from d2faster.cli import main

sys.exit(main())
