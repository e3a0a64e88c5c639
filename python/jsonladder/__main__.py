from jsonladder.cli import main

raise SystemExit(main())
