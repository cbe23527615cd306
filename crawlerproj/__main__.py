import sys

from crawlerproj.cli.main import main

sys.exit(main())
